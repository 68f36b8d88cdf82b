import { checkBoolean, checkFunction, checkInteger, checkName, checkOptions, checkSchema } from '@drover/core';
import { DroverError, invalid, toTask, withRelease, type RunContext, type Schema } from '@drover/core';
import { toBranch, type SignalSchemas } from './builder.js';
import type { DefaultData, WorkflowDefinition, WorkflowImplementation, WorkflowOptions } from './definition-types.js';
import type { WorkflowFunctionDefinition, WorkflowFunctionOptions } from './definition-types.js';
import type { WorkflowFunction } from './function/flow.js';
import { planFunction } from './function/plan.js';
import { toMermaid } from './mermaid.js';
import { planNodes } from './nodes/plan.js';
import type { Plan, PlanSettings } from './plan.js';
import { executeRun } from './run/execute.js';

type Implementation = Partial<WorkflowImplementation> & Pick<WorkflowFunctionOptions, 'run'>;

const NODE_OPTIONS = ['data', 'steps', 'compensation'] as const;
const IMPLEMENTATION_OPTIONS = ['run', ...NODE_OPTIONS, 'undoOnCancel'];
const CONTRACT_OPTIONS = ['name', 'version', 'queue', 'input', 'output', 'signals', 'onFailure', 'key', 'sharedLimit'];

export function defineWorkflow<Returned, Result, Parsed, Signals extends SignalSchemas = SignalSchemas, Input = Parsed>(
  options: WorkflowFunctionOptions<Input, Result, Signals, Parsed, NoInfer<Returned>> & {
    output: Schema<Returned, Result>;
  },
): WorkflowFunctionDefinition<Input, Result, Signals, Parsed, Returned>;
export function defineWorkflow<Parsed, Result, Signals extends SignalSchemas = SignalSchemas, Input = Parsed>(
  options: Omit<WorkflowFunctionOptions<Input, never, Signals, Parsed>, 'run' | 'output'> & {
    run: WorkflowFunction<Parsed, Result, NoInfer<Signals>>;
  },
): WorkflowFunctionDefinition<Input, Result, Signals, Parsed>;
export function defineWorkflow<Input, Parsed, Data = DefaultData, Signals extends SignalSchemas = SignalSchemas>(
  options: WorkflowOptions<Input, Data, Signals, Parsed> & { input: Schema<Input, Parsed> },
): WorkflowDefinition<Input, Data, Signals, Parsed>;
export function defineWorkflow<Input = unknown, Data = DefaultData, Signals extends SignalSchemas = SignalSchemas>(
  options: WorkflowOptions<Input, Data, Signals>,
): WorkflowDefinition<Input, Data, Signals>;
export function defineWorkflow(options: WorkflowOptions & WorkflowFunctionOptions): object {
  checkOptions(options, [...CONTRACT_OPTIONS, ...IMPLEMENTATION_OPTIONS], 'the options of defineWorkflow');
  const task = toTask(options);
  const version = checkInteger(options.version ?? 1, 'version', 1);
  const signals = toSignals(options.signals ?? {});
  const output = checkSchema(options.output, 'output');
  const owner = `workflow "${task.name}"`;

  function implement(implementation: Implementation) {
    checkOptions(implementation, IMPLEMENTATION_OPTIONS, 'the options of implement');
    const given = { ...shared, ...implementation };
    const undoOnCancel = checkBoolean(given.undoOnCancel ?? true, 'undoOnCancel');
    const plan = toPlan({ name: task.name, version, input: task.input, signals, undoOnCancel }, given, output, owner);
    const drawFunction = () => refuse(`The ${owner} is a function, which has no nodes to draw.`);
    return Object.freeze({
      ...contract,
      outline: plan.outline,
      fingerprint: plan.fingerprint,
      run: (_: unknown, ctx: RunContext) => executeRun(plan, ctx),
      toMermaid: given.run ? drawFunction : () => toMermaid(plan.outline),
    });
  }

  const { run, data, steps, compensation, undoOnCancel } = options;
  const shared = { data, compensation, undoOnCancel };
  const contract: object = {
    ...withRelease(task),
    output,
    attempts: 1,
    timeout: undefined,
    version,
    signals,
    implement,
    toMermaid: () => refuse(`The ${owner} has no steps. Draw the result of its implement().`),
  };
  return steps === undefined && run === undefined ? Object.freeze(contract) : implement({ run, steps });
}

function toPlan(settings: PlanSettings, given: Implementation, output: Schema | undefined, owner: string): Plan {
  const { run, data, steps, compensation = [] } = given;
  if (run !== undefined) {
    const stray = NODE_OPTIONS.find((option) => given[option] !== undefined);
    if (stray) refuse(`The ${owner} has both run and ${stray}. It is either a function or a list of nodes.`);
    return planFunction(settings, checkFunction(run, `run of ${owner}`), output);
  }
  if (output) refuse(`The ${owner} has an output schema, which only a function can have. Give it run, or no output.`);
  const initialData = data === undefined ? () => ({}) : checkFunction(data, 'data');
  const lists = [toBranch('steps', steps, owner), toBranch('compensation', compensation, owner)];
  return planNodes(settings, lists, initialData);
}

function refuse(message: string): never {
  throw new DroverError('INVALID_ARGUMENT', message);
}

function toSignals(signals: SignalSchemas): SignalSchemas {
  if (typeof signals !== 'object' || Array.isArray(signals)) throw invalid('signals', 'an object of schemas', signals);
  for (const [name, schema] of Object.entries(signals)) {
    checkSchema(schema, `signals.${checkName(name, 'The name of a signal')}`);
  }
  return Object.freeze({ ...signals });
}
