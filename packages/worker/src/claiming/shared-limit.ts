import { performance } from 'node:perf_hooks';
import { after, isUnanswered, messageOf, settlesWithin } from '@drover/core';
import { LONGEST_GRANT, PermitAccount, type Engine, type Grant, type PermitRequest } from '@drover/engine';
import type { LeaseGuard } from '@drover/engine/leases/guard';

const SHORTEST_GRANT = 1000;
const REST_AFTER_FAILURE = 1000;

/** What this worker knows of one shared limit: for which queues it is worth asking now. */
export class SharedLimit {
  readonly account: PermitAccount;
  /** The queues that have been told to wait, each with the function that cancels its timer. */
  private readonly resting = new Map<string, () => void>();
  /** The queues that got less than they last asked for, each with its latest request. */
  private readonly scarce = new Map<string, Promise<unknown>>();
  /** Counts news of permits, so that a refusal which was decided before the news cannot erase it. */
  private news = 0;
  /** Calls that have had no answer for a while. No claim waits behind another meanwhile. */
  private stalled = 0;
  /** How long the last permits took from the request to their tasks' start. */
  private roundTrip = 0;
  private lastComplaint: string | undefined;
  private isClosed = false;

  /** `onDue` is called when it is worth asking again, for one queue or for all. */
  constructor(
    private readonly engine: Engine,
    private readonly name: string,
    guard: LeaseGuard,
    lease: number,
    private readonly onDue: (queue?: string) => void,
  ) {
    this.account = new PermitAccount(engine, name, guard, lease, () => this.wake());
  }

  /** For how many milliseconds permits must last, to reach their shard and come back as tasks. */
  get grantLife(): number {
    return Math.ceil(Math.min(Math.max(4 * this.roundTrip, SHORTEST_GRANT), LONGEST_GRANT));
  }

  isDue(queue: string): boolean {
    return this.stalled === 0 && !this.resting.has(queue);
  }

  /** It never rejects, and gives up on a limit that does not answer soon, so that the queue's other tasks go on. */
  ask(request: PermitRequest): Promise<Grant | undefined> {
    const { queue } = request.shard;
    // While permits are scarce, the answer to one of a queue's requests is most likely that to the others too.
    const asked = this.scarce.get(queue)?.then(() => (this.isDue(queue) ? this.askNow(request) : undefined));
    if (asked) this.scarce.set(queue, asked);
    return asked ?? this.askNow(request);
  }

  private async askNow(request: PermitRequest): Promise<Grant | undefined> {
    const { news } = this;
    const { queue } = request.shard;
    const askedAt = performance.now();
    const asked = this.account.ask(request).catch((error: unknown) => this.onFailure(queue, error));
    if (await settlesWithin(asked, request.life / 2)) {
      const grant = await asked;
      if (grant?.retryIn === undefined) this.scarce.delete(queue);
      else if (!this.scarce.has(queue)) this.scarce.set(queue, asked);
      if (grant?.retryIn !== undefined && news === this.news) this.rest(queue, grant.retryIn);
      return grant;
    }
    this.stalled++;
    void asked.then((late) => {
      late?.settle(0);
      if (late) this.took(performance.now() - askedAt);
      this.stalled--;
      this.onDue();
    });
    return undefined;
  }

  took(roundTrip: number): void {
    this.roundTrip = roundTrip;
    this.lastComplaint = undefined;
  }

  /** There may be permits now. */
  wake(): void {
    this.news++;
    this.endRests();
    this.onDue();
  }

  close(): void {
    this.isClosed = true;
    this.endRests();
    this.account.abandon();
  }

  private rest(queue: string, millis: number): void {
    if (this.isClosed) return;
    this.resting.get(queue)?.();
    const cancel = after(millis, () => {
      this.resting.delete(queue);
      this.onDue(queue);
    });
    this.resting.set(queue, cancel);
  }

  private endRests(): void {
    for (const cancel of this.resting.values()) cancel();
    this.resting.clear();
  }

  private onFailure(queue: string, err: unknown): undefined {
    this.rest(queue, REST_AFTER_FAILURE);
    // The connection reports an outage once, for everyone.
    if (this.isClosed || isUnanswered(err) || messageOf(err) === this.lastComplaint) return;
    this.lastComplaint = messageOf(err);
    this.engine.logger.error({ err, sharedLimit: this.name }, 'could not ask a shared limit for permits');
  }
}
