import type { ErrorRecord } from '@drover/core';
import type { Lane } from '../data/authors.js';
import type { Cursor } from './cursor.js';
import type { Halt } from './halt.js';
import type { WorkflowRun } from './run.js';

export interface Iteration {
  key: unknown;
  item: unknown;
}

/** What a list of nodes inherits from the nodes around it. */
export interface Scope {
  readonly run: WorkflowRun;
  /** What the paths of its nodes start with. */
  readonly prefix: string;
  readonly halt: Halt;
  readonly lane: Lane;
  readonly iteration?: Iteration;
  /** The error that is being compensated for. */
  readonly error?: ErrorRecord;
  /** A failure here does not fail the run: a block recovers from it, or it is part of a compensation. */
  readonly isCaught?: boolean;
}

/** One visit of a node. */
export interface Visit extends Scope {
  /** The node's place in the definition. */
  readonly id: string;
  /** The same with rounds and indexes. No other visit in the run has it. */
  readonly path: string;
  readonly cursor: Cursor;
  /** Of the waits for one signal, that with the highest rank gets it. Among equals it is the oldest. */
  readonly rank?: number;
}
