import { asPermanent, clip, DroverError, hasCode } from '@drover/core';
import type { ErrorRecord, Journal, RunContext, TraceEntry } from '@drover/core';
import { Original } from '../data/original.js';
import type { RunData } from '../data/run-data.js';
import type { Interpreter, Plan } from '../plan.js';
import type { Resumption } from './bookmark.js';
import { Groups } from './groups.js';
import { Halt, Interruption } from './halt.js';
import type { RunInput } from './input.js';
import { Ledger } from './ledger.js';
import { Mailbox } from './mailbox.js';
import type { Visit } from './scope.js';
import type { Store } from './store.js';
import { WaitingRoom } from './waiting-room.js';

export const HEADER = 'run';

export interface Header {
  /** The layout of the journal's entries. */
  format: number;
  fingerprint: string;
  /** How often an operator has retried the run, and how many of those began it anew. */
  retries: number;
  restarts: number;
  /** Why it was cancelled. */
  cancelled?: string;
  /** The task's attempt in which it failed or finished cancelling. */
  endedIn?: number;
  /** Set by the engine: the next turn goes on at the step that failed, and does not start over. */
  goesOn?: true;
  /** How long its function has been seen to await something other than its steps, in milliseconds. */
  patience?: number;
  /** Its code has failed to clone something, so its input is never a proxy. */
  clones?: true;
}

export type TraceDetails = Pick<TraceEntry, 'attempts' | 'decision'> & { error?: ErrorRecord };

/** What the nodes of one run share, for as long as one worker holds it. */
export class WorkflowRun {
  readonly journal: Journal;
  readonly maxDataSize: number;
  readonly meta: Original;
  readonly ledger: Ledger;
  readonly mailbox: Mailbox;
  readonly groups: Groups;
  readonly waitingRoom = new WaitingRoom(this);
  /** Each stages entries of the index that a node will need when the run wakes. */
  readonly beforeSuspension = new Set<() => void>();
  /** Halts forward work. Undos and compensations go on until the run is `stopped`. */
  readonly forward: Halt;
  readonly interpreter: Interpreter;
  private readonly ownData: RunData | undefined;

  constructor(
    readonly plan: Plan,
    readonly ctx: RunContext,
    readonly store: Store,
    readonly header: Header,
    readonly input: RunInput,
    /** Aborted when this worker is done with the run, which another may take up. Its reason is what to throw. */
    readonly stopped: Halt,
    readonly resumption: Resumption,
  ) {
    const { bookmark } = resumption;
    this.journal = ctx.port.journal;
    this.maxDataSize = ctx.port.facts.maxDataSize;
    this.meta = new Original(ctx.meta);
    this.ownData = resumption.openData?.(this.maxDataSize);
    this.ledger = new Ledger(store, bookmark?.unreadDebts);
    this.mailbox = new Mailbox(store, plan.awaitedSignals, (line) => void ctx.log(line), bookmark?.signals);
    this.groups = new Groups(this, bookmark);
    this.forward = new Halt(stopped);
    if (header.cancelled !== undefined) this.forward.abort(new DroverError('TASK_CANCELLED', header.cancelled));
    this.interpreter = plan.interpret(this);
  }

  get data(): RunData {
    if (this.ownData) return this.ownData;
    const message = 'A workflow that is a function has no ctx.data. Return the value from the step instead.';
    throw asPermanent(new DroverError('INVALID_ARGUMENT', message));
  }

  /** Whether the run has seen its task's cancellation. */
  get cancelling(): boolean {
    return hasCode(this.ctx.signal.reason, 'TASK_CANCELLED');
  }

  /** Acts on the task's signal, now and from now on. Returns the function that stops listening. */
  obeySignal(): () => void {
    const { abortable } = this.ctx.port;
    const obey = (reason: Error) =>
      hasCode(reason, 'TASK_CANCELLED') ? this.cancel(reason.message) : this.stop(reason);
    if (abortable.abortReason) obey(abortable.abortReason);
    return abortable.onAbort(obey);
  }

  cancel(why: unknown = 'The run cancelled itself.'): void {
    if (this.header.cancelled !== undefined) return;
    // Through a Buffer, since the engine's JSON parser refuses half a surrogate pair.
    const reason = Buffer.from(clip(String(why), 1000)).toString();
    this.updateHeader({ cancelled: reason });
    this.forward.abort(new DroverError('TASK_CANCELLED', reason));
  }

  stop(reason: unknown): void {
    this.stopped.abort(reason as Error);
  }

  throwIfHalted(halt: Halt): void {
    if (halt.abortReason) throw this.stopped.abortReason ?? new Interruption();
  }

  updateHeader(fields: Partial<Header>): void {
    this.store.write(HEADER, Object.assign(this.header, fields));
  }

  trace(
    { id, path, cursor }: Pick<Visit, 'id' | 'path' | 'cursor'>,
    type: string,
    status: TraceEntry['status'],
    startedAt: number,
    { error, attempts, decision }: TraceDetails = {},
  ): TraceEntry {
    const entry: TraceEntry = {
      node: id,
      path,
      type,
      status,
      startedAt,
      finishedAt: this.journal.now(),
      attempts,
      decision,
      child: type === 'call' || type === 'fanOut' ? cursor.state<{ end: { id: string } }>().end?.id : undefined,
      error: error && { name: error.name, message: error.message, code: error.code },
    };
    this.store.append('trace', JSON.stringify(entry));
    return entry;
  }
}
