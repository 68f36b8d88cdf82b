import { performance } from 'node:perf_hooks';
import type { DroverError } from '@drover/core';
import type { RowOutcome } from '@drover/producer';
import type { WaitingRow } from './rows.js';

/** It bounds the relay's memory, and what each plan has to pass. */
const MAX_ROWS = 250_000;
/** Milliseconds until they are tried again. The more there are, the more a try costs. */
const REST = { least: 500, perRow: 0.2, perByte: 0.0001 };

/** The rows that wait for another relay, such as one of a later release, and those that must stay behind them. */
export class PassedOver {
  /** Why the first of them waits. */
  reason: DroverError | undefined;
  private readonly seqs = new Set<string>();
  private readonly queues = new Set<string>();
  private retryAt = 0;

  get count(): number {
    return this.seqs.size;
  }

  get isFull(): boolean {
    return this.count >= MAX_ROWS;
  }

  /** Milliseconds until they are due for another try. */
  get rest(): number {
    return Math.max(0, this.retryAt - performance.now());
  }

  has(seq: string): boolean {
    return this.seqs.has(seq);
  }

  add(row: WaitingRow, { error, holdsUp }: Extract<RowOutcome, { status: 'later' }>): void {
    this.reason ??= error;
    this.note(row);
    if (holdsUp === 'queue') this.queues.add(row.queueTag);
  }

  /** Passes over the rows of queues that are held up, and returns the others. */
  sift(rows: WaitingRow[]): WaitingRow[] {
    for (const row of rows) if (this.queues.has(row.queueTag)) this.note(row);
    return rows.filter(({ seq }) => !this.has(seq));
  }

  private note({ seq, record }: WaitingRow): void {
    if (this.count === 0) this.retryAt = performance.now() + REST.least;
    this.retryAt += REST.perRow + REST.perByte * record.length;
    this.seqs.add(seq);
  }
}
