import { FlowProducer, Job, Queue, Worker, type BackendFactory, type RedisQueueBackend } from 'bullmq';
import type { Redis } from 'ioredis';
import { HOUR, type Program, type Step } from './programs.js';

const NAME = 'mail';

/** Plays the steps of a program through BullMQ's public classes on one backend, and says what each call returned. */
export async function createPlayer(
  redis: Redis,
  backend: BackendFactory<RedisQueueBackend>,
  settings: Program['worker'],
) {
  const queue = new Queue(NAME, { connection: redis }, backend);
  const flows = new FlowProducer({ connection: redis }, backend);
  const worker = new Worker(NAME, null, { connection: redis, lockDuration: HOUR, ...settings }, backend);
  await Promise.all([queue.waitUntilReady(), worker.waitUntilReady(), flows.waitUntilReady()]);

  const running: Job[] = [];
  let serial = 0;
  const at = (pick: number): Job | undefined => running[pick % running.length];

  async function finish({ pick, fails, result, fetchNext }: Extract<Step, { kind: 'finish' }>['endings'][number]) {
    const [job] = running.splice(pick % running.length, 1);
    if (!job) return undefined;
    const token = job.token!;
    const error = Object.assign(new Error('broken'), { stack: 'at the handler' });
    const next = await (fails
      ? job.moveToFailed(error, token, fetchNext)
      : job.moveToCompleted(result, token, fetchNext));
    const [data, id, rateLimitDelay, delayUntil] = next || [];
    return {
      finishedOn: job.finishedOn,
      next: data ? Object.assign(Job.fromJSON(worker, data, id), { token }) : undefined,
      // The worker treats a missing number and 0 alike. The window's rest is by Redis's clock.
      limited: rateLimitDelay > 0,
      delayUntil: delayUntil ?? 0,
    };
  }

  async function play(step: Step): Promise<unknown> {
    switch (step.kind) {
      case 'add':
        return Promise.all(step.jobs.map(({ name, data, opts }) => attempt(queue.add(name, data, opts))));
      case 'addBulk':
        return queue.addBulk(step.jobs);
      case 'addFlow': {
        const node = (name: string, opts = {}) => ({ name, queueName: NAME, opts: { ...opts, jobId: `n${serial++}` } });
        return flows.add({ ...node('parent'), children: step.children.map((opts) => node('child', opts)) });
      }
      case 'addChildOfRunning': {
        const parent = at(step.pick);
        return parent && queue.add('child', {}, { parent: { id: parent.id!, queue: queue.qualifiedName } });
      }
      case 'adoptRunning': {
        // The job gets a parent that its worker has not heard of.
        const jobId = at(step.pick)?.opts.jobId;
        const children = [{ name: 'child', queueName: NAME, opts: { jobId } }];
        if (!jobId) return undefined;
        await flows.add({ name: 'parent', queueName: NAME, opts: { jobId: `n${serial++}` }, children });
        return finish({ pick: step.pick, fails: undefined, result: 'done', fetchNext: false });
      }
      case 'addScheduler':
        return queue.upsertJobScheduler('tick', { every: 1000 });
      case 'claim': {
        const claimed = [];
        while (claimed.length < step.count) {
          // What the worker remembers of a rate limit is by Redis's clock too.
          Object.assign(worker, { limitUntil: 0 });
          claimed.push(await worker.getNextJob(`token-${serial++}`, { block: false }));
        }
        running.push(...claimed.filter((job) => job !== undefined));
        return claimed;
      }
      case 'finish': {
        const outcomes = await Promise.all(step.endings.map((ending) => attempt(finish(ending))));
        running.push(...outcomes.flatMap((outcome) => (typeof outcome === 'object' && outcome.next) || []));
        return outcomes;
      }
      case 'log':
        return at(step.pick)?.log('a line');
      case 'loseLock': {
        const lock = queue.toKey(`${at(step.pick)?.id}:lock`);
        return step.thief ? redis.set(lock, 'thief', 'KEEPTTL', 'XX') : redis.del(lock);
      }
      case 'checkStalled': {
        const stalled = await worker.getBackend().moveStalledJobsToWait();
        await redis.del(queue.toKey('stalled-check'));
        return stalled;
      }
      case 'pause':
        return step.paused ? queue.pause() : queue.resume();
      case 'limitConcurrency':
        return queue.setGlobalConcurrency(step.max);
      case 'limitRate':
        return queue.setGlobalRateLimit(step.max, HOUR);
      case 'endRateWindow':
        return queue.removeRateLimitKey();
      case 'retryFinished':
        return queue.retryJobs({ state: step.state });
      case 'wait':
        return undefined;
    }
  }

  return {
    play: async (step: Step): Promise<unknown> => JSON.parse(JSON.stringify([await attempt(play(step))])),
    close: () => Promise.all([worker.close(), flows.close(), queue.close()]),
  };
}

function attempt<Value>(call: Promise<Value>): Promise<Value | string> {
  return call.catch((error: Error) => `rejected: ${error.message}`);
}
