import type { CommonTaskOptions, HasData, Schema, Task, WorkflowOutline } from '@drover/core';
import type { NodeList, SignalSchemas, WorkflowBuilder } from './builder.js';
import type { WorkflowFunction } from './function/flow.js';

export type DefaultData = Record<string, unknown>;

interface CommonImplementation {
  /** Whether a cancellation runs the undos. True by default. */
  undoOnCancel?: boolean;
}

interface CommonOptions<Input, Signals, Parsed> extends Omit<
  CommonTaskOptions<Input, Parsed>,
  'attempts' | 'backoff' | 'timeout'
> {
  /** A run finishes on the version that it started on. Raise it when the nodes change. 1 by default. */
  version?: number;
  /** The schema of each signal's value. */
  signals?: Signals;
}

interface CommonDefinition<Input, Result, Signals> extends Task<Input, Result> {
  readonly version: number;
  readonly signals: Signals;
  /** Absent from a contract. */
  readonly outline?: WorkflowOutline;
}

export interface WorkflowImplementation<
  Parsed = unknown,
  Data = DefaultData,
  Signals = SignalSchemas,
> extends CommonImplementation {
  /** The first `ctx.data`. An empty object by default. */
  data?: (input: Parsed) => Data | Promise<Data>;
  steps: NodeList<WorkflowBuilder<NoInfer<Parsed>, NoInfer<Data>, NoInfer<Signals>>>;
  /** Runs after an error that no block recovered from, once the steps have been undone. */
  compensation?: NodeList<WorkflowBuilder<NoInfer<Parsed>, NoInfer<Data>, NoInfer<Signals>>>;
}

export interface WorkflowOptions<Input = unknown, Data = DefaultData, Signals = SignalSchemas, Parsed = Input>
  extends CommonOptions<Input, Signals, Parsed>, Partial<WorkflowImplementation<Parsed, Data, Signals>> {}

export interface WorkflowDefinition<Input = unknown, Data = DefaultData, Signals = SignalSchemas, Parsed = Input>
  extends CommonDefinition<Input, Data, Signals>, HasData<Data> {
  /** The same workflow with its code, which keeps that out of the programs that only enqueue. */
  implement<Result>(
    implementation: WorkflowFunctionImplementation<Parsed, Result, Signals>,
  ): WorkflowFunctionDefinition<Input, Result, Signals, Parsed>;
  implement<Own = Data>(
    implementation: WorkflowImplementation<Parsed, Own, Signals>,
  ): WorkflowDefinition<Input, Own, Signals, Parsed>;
  /** A flowchart of the nodes, as Mermaid text. */
  toMermaid(): string;
}

export interface WorkflowFunctionImplementation<
  Parsed = unknown,
  Returned = unknown,
  Signals = SignalSchemas,
> extends CommonImplementation {
  run: WorkflowFunction<Parsed, Returned, NoInfer<Signals>>;
}

/** As for a task, `Parsed` and `Returned` differ from `Input` and `Result` only where a schema transforms. */
export interface WorkflowFunctionOptions<
  Input = unknown,
  Result = unknown,
  Signals = SignalSchemas,
  Parsed = Input,
  Returned = Result,
>
  extends CommonOptions<Input, Signals, Parsed>, Partial<WorkflowFunctionImplementation<Parsed, Returned, Signals>> {
  output?: Schema<Returned, Result>;
}

export interface WorkflowFunctionDefinition<
  Input = unknown,
  Result = unknown,
  Signals = SignalSchemas,
  Parsed = Input,
  Returned = Result,
>
  extends CommonDefinition<Input, Result, Signals>, HasData<DefaultData> {
  /** The same workflow with its function, which keeps that code out of the programs that only enqueue. */
  implement(implementation: WorkflowFunctionImplementation<Parsed, Returned, Signals>): this;
}
