import { Abortable, after, defuse, DroverError, formatDuration, tracing } from '@drover/core';
import type { Draft } from '../data/draft.js';
import type { Activity } from './activity.js';
import { AttemptContext } from './attempt-context.js';
import type { ActivityState } from './cursor.js';
import type { Visit } from './scope.js';

/** The longest that an attempt which has timed out is given to react to its signal. */
const MAX_GRACE = 5000;

/** One call of user code, with its own context, signal, timeout and draft of the data. */
export class Attempt<Value> {
  readonly abortable = new Abortable();
  readonly updates: ((data: unknown) => void)[] = [];
  draft: Draft | undefined;
  over = false;
  /** It failed to clone something, and its input could have been a proxy. The next attempt gets a plain one. */
  needsPlainInput = false;

  constructor(
    readonly visit: Visit,
    readonly activity: Activity<Value>,
    readonly state: ActivityState,
  ) {}

  /** Whether a large input may be a proxy. It may in a loop or an iteration, where a path differs from its id. */
  get takesProxies(): boolean {
    const { id, path, run } = this.visit;
    return path !== id && !run.header.clones;
  }

  async run(): Promise<Value> {
    const { run, id, path, halt } = this.visit;
    const mayHaveProxies = this.takesProxies;
    const stopWatching = halt.onAbort((reason) => this.abortable.abort(reason));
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
    } catch (thrown) {
      const error = defuse(thrown);
      if (!(error instanceof DOMException && error.name === 'DataCloneError')) throw error;
      this.needsPlainInput = mayHaveProxies;
      run.updateHeader({ clones: true });
      throw this.draft || path !== id ? explainCloneError(error) : error;
    } finally {
      this.over = true;
      stopWatching();
    }
  }

  private callWithinTimeout(): Promise<Value> {
    const { timeout } = this.activity.policy;
    // Code that blocks the event loop also blocks the timer. In a pool, the parent process can end it.
    const stopWatchdog = this.visit.run.ctx.port.process?.watch(timeout);
    let cancelTimer: () => void;
    let late: DroverError | undefined;
    return new Promise<Value>((resolve, reject) => {
      cancelTimer = after(timeout, () => {
        stopWatchdog?.();
        const message = `The ${this.activity.role} "${this.visit.path}" timed out after ${formatDuration(timeout)}.`;
        late = new DroverError('TIMEOUT', message);
        this.abortable.abort(late);
        // So that a retry or an undo does not overlap code that is still winding down.
        cancelTimer = after(Math.min(timeout, MAX_GRACE), () => reject(late));
      });
      Promise.resolve(this.activity.work(new AttemptContext(this))).then(
        (value) => (late ? reject(late) : resolve(value)),
        (error) => reject(late ?? error),
      );
    }).finally(() => {
      stopWatchdog?.();
      cancelTimer();
    });
  }
}

/** Node says only "#<Object> could not be cloned". */
function explainCloneError(error: DOMException): DroverError {
  const advice =
    'If it is part of ctx.data, which is a proxy, take it from ctx.snapshot() instead. ' +
    'A large part of ctx.input can be one in a loop, and is plain at the next attempt.';
  return new DroverError('INVALID_ARGUMENT', `${error.message} ${advice}`, { cause: error });
}
