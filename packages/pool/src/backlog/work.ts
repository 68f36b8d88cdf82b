import { deferred, hasCode, identityOf, queueName, toErrorRecord, tracing } from '@drover/core';
import type { Abortable, HandlerSettings, Journal, RunContext, Settled } from '@drover/core';
import { journalState } from '../channel/port-proxy.js';
import { pack, type RunItem, type RunMessage } from '../channel/protocol.js';
import type { WorkInfo } from '../types.js';

export interface WorkOptions {
  /** A worker's task, which can go back to its queue. Other work has nowhere to go, so it waits out a relaunch. */
  claimed: boolean;
  onStart?: () => void;
}

/** A task or a batch, from when the pool takes it until it is settled. */
export class Work {
  readonly info: WorkInfo;
  readonly trace = tracing()?.carrier();
  /** Of a workflow. It is opened here, in the run's own trace context. */
  readonly journal: Journal | undefined;
  /** Set by whoever holds the work: the backlog, then a process. */
  onAbort: ((item: number) => void) | undefined;
  private readonly items: RunItem[];
  private readonly settled = deferred<Settled[]>();
  readonly abortables: Abortable[];
  private readonly cleanups: (() => void)[];

  /** Throws if an input cannot be sent. */
  constructor(
    readonly settings: HandlerSettings,
    readonly contexts: readonly [RunContext, ...RunContext[]],
    readonly options: WorkOptions,
  ) {
    this.info = toInfo(settings, contexts[0]);
    this.journal = settings.version === undefined ? undefined : contexts[0].port.journal;
    this.items = contexts.map(toItem);
    this.abortables = contexts.map(({ port }) => port.abortable);
    this.cleanups = this.abortables.map((abortable, item) => abortable.onAbort(() => this.onAbort?.(item)));
  }

  /** One for each context. It never rejects. */
  get results(): Promise<Settled[]> {
    return this.settled.promise;
  }

  /** A cancelled workflow runs on, to undo its steps. */
  get isUndoing(): boolean {
    return this.journal !== undefined && hasCode(this.abortables[0]?.abortReason, 'TASK_CANCELLED');
  }

  /** Whether nobody wants it to go on. One cancelled item does not end its batch. */
  get isAbandoned(): boolean {
    return this.abortables.every(({ abortReason }) => abortReason) && !this.isUndoing;
  }

  toMessage(run: number): RunMessage {
    const message: RunMessage = { type: 'run', run, task: identityOf(this.settings), items: this.items };
    this.items.forEach((item, index) => {
      const reason = this.abortables[index]?.abortReason;
      if (reason) item.aborted = toErrorRecord(reason);
    });
    if (this.trace) message.trace = this.trace;
    if (this.journal) message.journal = journalState(this.journal);
    return message;
  }

  settle(outcomes: Settled[]): void {
    for (const cleanup of this.cleanups) cleanup();
    this.settled.resolve(outcomes);
  }

  /** The same failure for every item, except that an aborted one ends for its own reason. */
  failure(error: unknown): Settled[] {
    return this.abortables.map(({ abortReason }) => ({
      ok: false,
      error: abortReason && !this.isUndoing ? abortReason : error,
    }));
  }

  fail(error: unknown): void {
    this.settle(this.failure(error));
  }
}

function toInfo({ name, queue }: HandlerSettings, ctx: RunContext): WorkInfo {
  const info = { id: ctx.id, task: name, queue: queueName(queue), input: ctx.isInputDeferred ? undefined : ctx.input };
  return ctx.isInputDeferred ? Object.defineProperty(info, 'input', { get: () => ctx.input }) : info;
}

function toItem(ctx: RunContext): RunItem {
  const input = ctx.isInputDeferred ? undefined : pack(ctx.input, `input of task "${ctx.task}"`);
  return { facts: ctx.port.facts, input, meta: pack(ctx.meta, 'meta') };
}
