import { createHash } from 'node:crypto';
import { after, checkFunction, clip, decode, DroverError, encode, formatDuration, fromErrorRecord } from '@drover/core';
import { Snooze, tracing, type Checkpoint } from '@drover/core';
import type { Draft } from '../data/draft.js';
import type { UndoContext } from '../step-context.js';
import type { Activity } from './activity.js';
import type { ActivityState } from './cursor.js';
import type { Visit } from './scope.js';

/** The longest that an attempt which has timed out is given to react to its signal. */
const MAX_GRACE = 5000;

/** One call of user code, with its own context, signal, timeout and draft of the data. */
export class Attempt<Value> {
  private readonly controller = new AbortController();
  private readonly updates: ((data: unknown) => void)[] = [];
  private draft: Draft | undefined;
  private over = false;

  constructor(
    private readonly visit: Visit,
    private readonly activity: Activity<Value>,
    private readonly state: ActivityState,
  ) {}

  async run(): Promise<Value> {
    const { run, id, path, halt } = this.visit;
    const stopWatching = halt.listen((reason) => this.controller.abort(reason));
    try {
      const tracer = tracing();
      if (!tracer) return await this.callWithinTimeout();
      const attributes = {
        'drover.task': run.ctx.task,
        'drover.workflow.node': id,
        'drover.workflow.path': path,
        'drover.attempt': this.state.attempt,
        'messaging.message.id': run.ctx.id,
      };
      return await tracer.span({ name: `${this.activity.role} ${id}`, attributes }, () => this.callWithinTimeout());
    } finally {
      this.over = true;
      stopWatching();
    }
  }

  /** Makes the attempt's changes to the data the run's own. */
  accept(): void {
    this.visit.run.data.accept(this.draft, this.updates, this.visit.lane);
  }

  private callWithinTimeout(): Promise<Value> {
    const { timeout } = this.activity.policy;
    // Code that blocks the event loop also blocks the timer. In a pool, the parent process can end it.
    const stopWatchdog = this.visit.run.ctx.watch?.(timeout);
    let cancelTimer: () => void;
    let late: DroverError | undefined;
    return new Promise<Value>((resolve, reject) => {
      cancelTimer = after(timeout, () => {
        stopWatchdog?.();
        const message = `The ${this.activity.role} "${this.visit.path}" timed out after ${formatDuration(timeout)}.`;
        late = new DroverError('TIMEOUT', message);
        this.controller.abort(late);
        // So that a retry or an undo does not overlap code that is still winding down.
        cancelTimer = after(Math.min(timeout, MAX_GRACE), () => reject(late));
      });
      Promise.resolve(this.activity.work(this.context())).then(
        (value) => (late ? reject(late) : resolve(value)),
        (error) => reject(late ?? error),
      );
    }).finally(() => {
      stopWatchdog?.();
      cancelTimer();
    });
  }

  private context(): UndoContext {
    const { visit, activity, controller } = this;
    const { ctx } = visit.run;
    const draft = () => (this.draft ??= visit.run.data.draft());
    let item: unknown;
    return {
      id: ctx.id,
      task: ctx.task,
      queue: ctx.queue,
      input: ctx.input,
      attempt: this.state.attempt,
      maxAttempts: activity.policy.attempts,
      deps: ctx.deps,
      progress: (value) => ctx.progress(value),
      log: (line) => ctx.log(line),
      ready: () => ctx.ready(),
      snooze,
      checkpoint: this.checkpoint(),
      currentKey: visit.iteration?.key,
      error: visit.error && fromErrorRecord(visit.error),
      stepCompleted: activity.stepCompleted as boolean,
      update: (change) => void this.updates.push(checkFunction(change, 'The argument of ctx.update') as () => void),
      cancel: (reason = 'The run cancelled itself.') => {
        if (!this.over) visit.run.cancel(clip(String(reason), 1000));
      },
      // The rest cost something to make, and most steps use few of them.
      get meta() {
        return ctx.meta;
      },
      get scheduledFor() {
        return ctx.scheduledFor;
      },
      get producer() {
        return ctx.producer;
      },
      get blobs() {
        return ctx.blobs;
      },
      get signal() {
        return controller.signal;
      },
      get data() {
        return draft().get('data') as Record<string, unknown>;
      },
      set data(value) {
        draft().set('data', value);
      },
      get currentIteration() {
        const shared = visit.iteration?.item;
        return (item ??= typeof shared === 'object' ? decode(encode(shared)) : shared);
      },
      get idempotencyKey() {
        return idempotencyKey(visit, activity.role);
      },
      get stepIdempotencyKey() {
        return idempotencyKey(visit, 'step');
      },
    };
  }

  private checkpoint(): Checkpoint {
    const { cursor, run, path } = this.visit;
    return {
      get: async <Stored>() => decode(this.state.checkpoint ?? '') as Stored | undefined,
      set: async (value) => {
        if (this.over) throw new DroverError('LEASE_LOST', `This attempt at "${path}" is over. Stop its work.`);
        const text = encode(value, 'The checkpoint');
        if (text !== this.state.checkpoint) cursor.track(Object.assign(this.state, { checkpoint: text }));
        await run.store.flush();
      },
    };
  }
}

function snooze(duration: number | string): never {
  throw new Snooze(duration);
}

function idempotencyKey({ run, path }: Visit, role: string): string {
  const identity = [run.ctx.queue, run.ctx.id, run.header.restarts, role, path].join('\n');
  return createHash('sha256').update(identity).digest('hex').slice(0, 32);
}
