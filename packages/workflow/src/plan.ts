import type { ErrorRecord, Journal, RunContext, Schema, WorkflowOutline } from '@drover/core';
import type { Original } from './data/original.js';
import type { Undo } from './node.js';
import type { Resumption } from './run/bookmark.js';
import type { Cursor } from './run/cursor.js';
import type { Debt } from './run/ledger.js';
import type { WorkflowRun } from './run/run.js';
import type { Scope } from './run/scope.js';
import type { Store } from './run/store.js';

export interface PlanSettings {
  readonly name: string;
  readonly version: number;
  readonly input: Schema | undefined;
  readonly undoOnCancel: boolean;
  readonly signals: Readonly<Record<string, Schema>>;
}

/** What the runtime needs of a workflow, whether it is a list of nodes or a function. Every run of it shares this. */
export interface Plan extends PlanSettings {
  /** The lowest layout of a journal that can hold its runs. */
  readonly format: number;
  /** Differs if a journal written under one plan could be misread under the other. */
  readonly fingerprint: string;
  readonly awaitedSignals: { has(name: string): boolean };
  readonly outline: WorkflowOutline;
  /** Fills the store with what a turn starts from. */
  resume(journal: Journal, store: Store): Promise<Resumption>;
  /** Stages what a new run starts with. */
  begin?(store: Store, input: Original, ctx: RunContext): Promise<void>;
  /** Stages a failed run as it was before the failure, with the steps that did not finish yet to run. Returns its format. */
  reopen(store: Store, now: number): number;
  interpret(run: WorkflowRun): Interpreter;
}

/** With neither, the run was cancelled. */
export type Ending = { result?: unknown; error?: ErrorRecord };

/** Carries out a plan for one turn of one run. */
export interface Interpreter {
  /** Goes on from the journal. After an error it has undone the steps. */
  runToEnd(): Promise<Ending>;
  /** Undefined if the workflow no longer has it. */
  findUndo(debt: Debt): Promise<{ type: string; undo: Undo } | undefined>;
  /** Runs a node of a compensation again. */
  compensate?(scope: Scope, cursor: Cursor, debt: Debt): Promise<void>;
}
