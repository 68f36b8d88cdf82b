import type { ChildOutcome, Duration, FanOutCounts, FanOutId, Meta, RunOptions, Task } from '@drover/core';
import type { ChildOptions, SignalSchemas, SignalValue } from '../builder.js';
import type { UndoOption } from '../nodes/step.js';
import type { AttemptOptions } from '../policy.js';
import type { StepContext, UndoContext } from '../step-context.js';

type OfNodesOnly = 'data' | 'update' | 'snapshot' | 'currentIteration' | 'currentKey';

/** The task's context, in which `attempt`, `maxAttempts`, `signal`, `checkpoint` and `snooze` are the step's own. */
export type FlowStepContext<Input = unknown> = Omit<StepContext<Input>, OfNodesOnly | 'error'>;
export type FlowUndoContext<Input = unknown> = Omit<UndoContext<Input>, OfNodesOnly>;

/** `result` is undefined if the step did not finish. */
type FlowUndo<Input, Result> = UndoOption<(ctx: FlowUndoContext<Input>, result: Result | undefined) => unknown>;

export interface FlowStepOptions<Input = unknown, Result = unknown> extends AttemptOptions {
  /** Takes back the step's effect. As an object, it can have its own `attempts`, `backoff` and `timeout`. */
  undo?: FlowUndo<Input, Result>;
}

export interface FlowCallOptions<Input = unknown, Result = unknown> extends ChildOptions {
  undo?: FlowUndo<Input, Result>;
}

export interface FlowFanOutOptions<Input = unknown, Result = unknown>
  extends ChildOptions, Pick<RunOptions, 'attempts' | 'backoff' | 'timeout' | 'expiresIn' | 'key' | 'keepResult'> {
  /** `result` is undefined if the fan-out was cut short. `children` has the outcomes in either case. */
  undo?: UndoOption<
    (
      ctx: FlowUndoContext<Input>,
      result: FlowFanOutResult<Result> | undefined,
      children: AsyncIterable<ChildOutcome<Result>>,
    ) => unknown
  >;
}

export interface FlowFanOutResult<Result = unknown> extends FanOutCounts {
  /** For `producer.children`. */
  id: FanOutId<Result>;
}

export interface FlowWaitOptions {
  /** Rejects with `TIMEOUT` after this long. Without it there is no limit. */
  timeout?: Duration;
}

/**
 * What a workflow's function does its work through. The function runs from the top after each wake or crash, and a name
 * that has settled gives what it gave before. So a name is used once in a run.
 */
export interface Flow<Input = unknown, Signals = SignalSchemas> {
  /** The run's UUID. */
  readonly id: string;
  readonly meta: Meta;

  /** Runs code, with attempts of its own, and stores its result or its final error. */
  step<Result>(
    name: string,
    run: (ctx: FlowStepContext<Input>) => Result,
    options?: FlowStepOptions<Input, Awaited<NoInfer<Result>>>,
  ): Promise<Awaited<Result>>;

  /** Waits for a duration or until a Date. */
  sleep(name: string, length: Duration | Date): Promise<void>;

  /** Waits for a signal, by default the one of that name. */
  waitFor<Name extends keyof Signals & string>(
    name: string,
    options: FlowWaitOptions & { signal: Name },
  ): Promise<SignalValue<Signals[Name]>>;
  waitFor<Name extends keyof Signals & string>(
    name: Name,
    options?: FlowWaitOptions,
  ): Promise<SignalValue<Signals[Name]>>;

  /** Enqueues another task or workflow, once, and waits for its result. */
  call<ChildInput, Result>(
    name: string,
    task: Task<ChildInput, Result>,
    input: NoInfer<ChildInput>,
    options?: FlowCallOptions<Input, NoInfer<Result>>,
  ): Promise<Result>;
  call<Result>(name: string, task: Task<undefined, Result>): Promise<Result>;

  /** Enqueues a child for each input, once, and waits until all have ended. A child that fails is only counted. */
  fanOut<ChildInput, Result>(
    name: string,
    task: Task<ChildInput, Result>,
    inputs: readonly NoInfer<ChildInput>[],
    options?: FlowFanOutOptions<Input, NoInfer<Result>>,
  ): Promise<FlowFanOutResult<Result>>;

  /** Cancels the run: no further step starts, and the undos run. It does not throw, so `return` after it. */
  cancel(reason?: string): void;
}

export type WorkflowFunction<Input = unknown, Result = unknown, Signals = SignalSchemas> = (
  input: Input,
  flow: Flow<Input, Signals>,
) => Result | Promise<Result>;
