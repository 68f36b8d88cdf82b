import { randomBytes } from 'node:crypto';
import { array2obj, RedisQueueBackend } from 'bullmq';
import type { Job, JobJson, KeepJobs, MinimalJob, ParentKeyOpts, WorkerOptions } from 'bullmq';
import { Batcher } from './batcher.js';
import { readWithoutTicks, withTicks } from './fake-ticks.js';
import { toNewJob, type NewJob } from './new-job.js';
import { runScript } from './scripts.js';

/** The fields of one job in complete-jobs.lua. */
type Completion = [id: string, token: string, result: string, fetchNext: boolean, count: number, age: number | false];
type CompletionReply = number | 'stock' | true | [limitedFor: number, nextDue: number];
type Completed = Awaited<ReturnType<RedisQueueBackend['moveToCompleted']>>;

/** The token of a job that is processed without a lock. */
const NO_LOCK = '0';
/** Parts the fields of a job in a reply. It is never stored, so nobody can put it in a job. */
const BOUNDARY = `\0${randomBytes(9).toString('base64')}`;

/** BullMQ's Redis backend, with the adds and the completions of one turn of the event loop made in one call each. */
export class BatchedBackend extends RedisQueueBackend {
  private readonly adds = new Batcher((jobs: NewJob[]) => this.sendAdds(jobs));
  private readonly completions = new Batcher((jobs: Completion[]) => this.sendCompletions(jobs));
  /** The last minute in which BullMQ's own script recorded a completion. */
  private meteredMinute = 0;

  constructor(...args: ConstructorParameters<typeof RedisQueueBackend>) {
    super(...args);
    // Every stock command begins by asking for the client, so none overtakes a call that was made before it.
    Object.defineProperty(this.queue, 'client', { get: () => this.client });
    void withTicks(this.waitUntilReady().then(async () => readWithoutTicks(await this.connection.client)));
  }

  override get client() {
    this.flush();
    return super.client;
  }

  override close(force?: boolean): Promise<void> {
    this.flush();
    return withTicks(super.close(force));
  }

  override addJob(job: JobJson, jobId: string, parentKeyOpts?: ParentKeyOpts): Promise<string> {
    const newJob = toNewJob(job, jobId);
    return newJob ? this.add(newJob) : super.addJob(job, jobId, parentKeyOpts);
  }

  override async addJobs(...args: Parameters<RedisQueueBackend['addJobs']>): Promise<string[]> {
    const [entries, onJobAdded] = args;
    const jobs = entries.map(({ job, jobId }) => toNewJob(job, jobId));
    if (!jobs.every((job) => job !== undefined)) return super.addJobs(...args);

    // Like BullMQ's pipeline it is not atomic, and reports every job that was stored before it fails.
    const outcomes = await Promise.allSettled(jobs.map((job) => this.add(job)));
    outcomes.forEach((outcome, index) => outcome.status === 'fulfilled' && onJobAdded?.(index, outcome.value));
    return outcomes.map((outcome) => {
      if (outcome.status === 'rejected') throw outcome.reason;
      return outcome.value;
    });
  }

  override async moveToCompleted<Data, Result, Name extends string>(
    job: MinimalJob<Data, Result, Name>,
    result: Result,
    removeOnComplete: boolean | number | KeepJobs,
    token: string,
    fetchNext: boolean,
  ): Promise<Completed> {
    const keep: { count?: number; age?: number; limit?: number } = this.getKeepJobs(
      removeOnComplete,
      this.workerOptions.removeOnComplete,
    );
    const { count = -1, age } = keep;
    const plain =
      !job.parentKey && !(job as Partial<Job>).deduplicationId && typeof token === 'string' && token !== NO_LOCK;
    const keptPlainly = keep.limit === undefined && Number.isInteger(count) && Number.isFinite(age ?? 0);

    if (job.id && plain && keptPlainly && this.coversWorker()) {
      const text = JSON.stringify(result) ?? 'null';
      const fetches = fetchNext && !this.closing;
      this.adds.flush();
      const completed = await this.completions.call(
        [job.id, token, text, fetches, count, typeof age === 'number' && age * 1000],
        text.length,
      );
      if (completed instanceof Error) throw completed;
      if (completed) return completed;
    }
    const completed = await super.moveToCompleted(job, result, removeOnComplete, token, fetchNext);
    this.meteredMinute = minuteOf(completed.finishedOn);
    return completed;
  }

  private get workerOptions(): WorkerOptions {
    return this.queue.opts;
  }

  /** A `Queue` has no lock duration. With metrics on, BullMQ's script opens each minute, and batches count within it. */
  private coversWorker(): boolean {
    const { lockDuration, metrics } = this.workerOptions;
    return Number.isInteger(lockDuration) && (!metrics?.maxDataPoints || minuteOf(Date.now()) === this.meteredMinute);
  }

  private add(job: NewJob): Promise<string> {
    this.completions.flush();
    return this.adds.call(job, job[2].length);
  }

  private flush(): void {
    this.adds.flush();
    this.completions.flush();
  }

  private async sendAdds(jobs: NewJob[]): Promise<string[]> {
    const args = { now: Date.now(), jobs };
    return JSON.parse(await runScript(await this.connection.client, 'add-jobs', this.toKey(''), args)) as string[];
  }

  /** A job that the script leaves to BullMQ's gets no answer. */
  private async sendCompletions(jobs: Completion[]): Promise<(Completed | Error | undefined)[]> {
    const { lockDuration, name, limiter, metrics } = this.workerOptions;
    const worker = { lockDuration: String(lockDuration), name, limiter, metrics: Boolean(metrics?.maxDataPoints) };
    const args = { now: Date.now(), jobs, worker, boundary: BOUNDARY };
    const client = await this.connection.client;
    const [replies, ...successors] = await runScript<[string, ...string[]]>(
      client,
      'complete-jobs',
      this.toKey(''),
      args,
    );
    return (JSON.parse(replies) as CompletionReply[]).map((reply, index) => {
      if (reply === 'stock') return undefined;
      if (typeof reply === 'number') {
        return this.finishedErrors({
          code: reply,
          jobId: jobs[index]?.[0],
          command: 'moveToFinished',
          state: 'active',
        });
      }
      const result = reply === true ? this.toSuccessor(successors.shift() ?? '', args.now) : [null, 0, ...reply];
      return { result, finishedOn: args.now };
    });
  }

  private toSuccessor(text: string, claimedAt: number): unknown[] {
    const pieces = text.split(BOUNDARY);
    const id = pieces.pop();
    const job = this.decodeJob(array2obj(pieces));
    job.processedOn = claimedAt;
    job.processedBy = this.workerOptions.name ?? job.processedBy;
    job.attemptsStarted += 1;
    return [job, id, 0, 0];
  }
}

function minuteOf(time: number): number {
  return Math.floor(time / 60_000);
}
