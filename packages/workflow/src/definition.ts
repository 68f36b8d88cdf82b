import { checkBoolean, checkFunction, checkInteger, checkName, checkOptions, checkSchema } from '@drover/core';
import { DroverError, invalid, toTask, withRelease } from '@drover/core';
import type { CommonTaskOptions, HasData, RunContext, Schema, Task, WorkflowOutline } from '@drover/core';
import { toBranch, type NodeList, type SignalSchemas, type WorkflowBuilder } from './builder.js';
import { toMermaid } from './mermaid.js';
import { createPlan } from './plan.js';
import { executeRun } from './run/execute.js';

type DefaultData = Record<string, unknown>;

export interface WorkflowImplementation<Parsed = unknown, Data = DefaultData, Signals = SignalSchemas> {
  /** The first `ctx.data`. An empty object by default. */
  data?: (input: Parsed) => Data | Promise<Data>;
  steps: NodeList<WorkflowBuilder<NoInfer<Parsed>, NoInfer<Data>, NoInfer<Signals>>>;
  /** Runs after an error that no block recovered from, once the steps have been undone. */
  compensation?: NodeList<WorkflowBuilder<NoInfer<Parsed>, NoInfer<Data>, NoInfer<Signals>>>;
  /** Whether a cancellation runs the undos. True by default. */
  undoOnCancel?: boolean;
}

export interface WorkflowOptions<Input = unknown, Data = DefaultData, Signals = SignalSchemas, Parsed = Input>
  extends
    Omit<CommonTaskOptions<Input, Parsed>, 'attempts' | 'backoff' | 'timeout'>,
    Partial<WorkflowImplementation<Parsed, Data, Signals>> {
  /** Raise it when the nodes change. A run finishes on the version that it started on. 1 by default. */
  version?: number;
  /** The schema of each signal's value. */
  signals?: Signals;
}

export interface WorkflowDefinition<Input = unknown, Data = DefaultData, Signals = SignalSchemas, Parsed = Input>
  extends Task<Input, Data>, HasData<Data> {
  readonly version: number;
  readonly signals: Signals;
  /** Absent from a contract. */
  readonly outline?: WorkflowOutline;
  /** The same workflow with its nodes, which keeps that code out of the programs that only enqueue. */
  implement<Own = Data>(
    implementation: WorkflowImplementation<Parsed, Own, Signals>,
  ): WorkflowDefinition<Input, Own, Signals, Parsed>;
  /** A flowchart of the nodes, as Mermaid text. */
  toMermaid(): string;
}

const IMPLEMENTATION_OPTIONS = ['data', 'steps', 'compensation', 'undoOnCancel'];
const CONTRACT_OPTIONS = ['name', 'version', 'queue', 'input', 'signals', 'onFailure', 'key'];

export function defineWorkflow<Input, Parsed, Data = DefaultData, Signals extends SignalSchemas = SignalSchemas>(
  options: WorkflowOptions<Input, Data, Signals, Parsed> & { input: Schema<Input, Parsed> },
): WorkflowDefinition<Input, Data, Signals, Parsed>;
export function defineWorkflow<Input = unknown, Data = DefaultData, Signals extends SignalSchemas = SignalSchemas>(
  options: WorkflowOptions<Input, Data, Signals>,
): WorkflowDefinition<Input, Data, Signals>;
export function defineWorkflow(options: WorkflowOptions): WorkflowDefinition {
  checkOptions(options, [...CONTRACT_OPTIONS, ...IMPLEMENTATION_OPTIONS], 'the options of defineWorkflow');
  const task = toTask(options);
  const version = checkInteger(options.version ?? 1, 'version', 1);
  const signals = toSignals(options.signals ?? {});
  const owner = `workflow "${task.name}"`;

  function implement(implementation: Partial<WorkflowImplementation>): WorkflowDefinition {
    checkOptions(implementation, IMPLEMENTATION_OPTIONS, 'the options of implement');
    const { data, steps, compensation = [], undoOnCancel = true } = { ...shared, ...implementation };
    const settings = {
      name: task.name,
      version,
      input: task.input,
      signals,
      undoOnCancel: checkBoolean(undoOnCancel, 'undoOnCancel'),
      initialData: data === undefined ? () => ({}) : checkFunction(data, 'data'),
    };
    const plan = createPlan(settings, [toBranch('steps', steps, owner), toBranch('compensation', compensation, owner)]);
    return Object.freeze({
      ...contract,
      outline: plan.outline,
      run: (_: unknown, ctx: RunContext) => executeRun(plan, ctx),
      toMermaid: () => toMermaid(plan.outline),
    });
  }

  const { data, steps, compensation, undoOnCancel } = options;
  const shared = { data, compensation, undoOnCancel };
  const contract = {
    ...withRelease(task),
    attempts: 1,
    timeout: undefined,
    version,
    signals,
    implement: implement as WorkflowDefinition['implement'],
    toMermaid(): string {
      throw new DroverError('INVALID_ARGUMENT', `The ${owner} has no steps. Draw the result of its implement().`);
    },
  };
  return steps === undefined ? Object.freeze(contract) : implement({ steps });
}

function toSignals(signals: SignalSchemas): SignalSchemas {
  if (typeof signals !== 'object' || Array.isArray(signals)) throw invalid('signals', 'an object of schemas', signals);
  for (const [name, schema] of Object.entries(signals)) {
    checkSchema(schema, `signals.${checkName(name, 'The name of a signal')}`);
  }
  return Object.freeze({ ...signals });
}
