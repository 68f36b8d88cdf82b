import { performance } from 'node:perf_hooks';
import { after, decode, fromErrorRecord, toErrorRecord, type Settled } from '@drover/core';
import type { PackedOutcome, ToChild } from '../channel/protocol.js';
import { Tail } from '../channel/tail.js';
import type { Stream } from '../types.js';
import type { Work } from '../backlog/work.js';

/** What backoff functions answered in the child, where they saw the error itself and not a copy. */
export const knownBackoffs = new WeakMap<Error, number>();

export interface Assignee {
  send(message: ToChild): void;
  ping(): Promise<unknown>;
  /** Kills the process, because `work` has outlasted its grace period. */
  evict(work: Work): void;
}

/** A piece of work while a process has it. */
export class Placement {
  readonly startedAt = performance.now();
  /** Until it ends or calls `ctx.ready()`. */
  holdsProcess = true;
  /** Those that have come ahead of its end. */
  readonly firstOutcomes: Settled[] = [];
  private printed: Record<Stream, Tail> | undefined;
  private cancelEviction: (() => void) | undefined;
  private watches: Map<number, () => void> | undefined;
  private readonly stopListening: (() => void) | undefined;

  constructor(
    readonly run: number,
    readonly work: Work,
    private readonly process: Assignee,
    private readonly killGrace: number,
  ) {
    work.onAbort = (item) => this.passOnAbort(item);
    this.stopListening = work.journal?.onMessage(() => process.send({ type: 'wake', run }));
  }

  /** Whether its process will be killed unless it ends soon. */
  get isOverdue(): boolean {
    return this.cancelEviction !== undefined;
  }

  abort(item: number, reason: unknown): void {
    this.process.send({ type: 'abort', run: this.run, item, reason: toErrorRecord(reason) });
  }

  /** A workflow's step has a timeout of its own, which a process that is stuck in the step cannot enforce. */
  watch(number: number, timeout: number | undefined): void {
    this.watches ??= new Map();
    this.watches.get(number)?.();
    this.watches.delete(number);
    if (timeout === undefined) return;
    const cancel = after(timeout + this.killGrace, () => this.process.evict(this.work));
    this.watches.set(number, cancel);
  }

  capture(stream: Stream, text: string): void {
    (this.printed ??= { stdout: new Tail(), stderr: new Tail() })[stream].add(text);
    for (const { port } of this.work.contexts) port.storage.addOutput(stream, text).catch(() => {});
  }

  output(stream: Stream): string {
    return this.printed?.[stream].toString() ?? '';
  }

  end(outcomes: Settled[]): void {
    this.spare();
    this.watches?.forEach((cancel) => cancel());
    this.stopListening?.();
    this.work.settle(outcomes);
  }

  private passOnAbort(item: number): void {
    const { work, process } = this;
    this.abort(item, work.abortables[item]?.abortReason);
    if (!work.isAbandoned && !work.isUndoing) return;
    this.cancelEviction ??= after(this.killGrace, () => process.evict(work));
    // Undoing may take any time. But a process that cannot even answer is stuck in a step, and will never get to it.
    if (work.isUndoing) {
      process.ping().then(
        () => work.isUndoing && this.spare(),
        () => {},
      );
    }
  }

  private spare(): void {
    this.cancelEviction?.();
    this.cancelEviction = undefined;
  }
}

export function toSettled(outcome: PackedOutcome): Settled {
  if ('value' in outcome) return { ok: true, value: decode(outcome.value) };
  const error = fromErrorRecord(outcome.error);
  if (outcome.backoff !== undefined) knownBackoffs.set(error, outcome.backoff);
  return { ok: false, error };
}
