// The entry points pass on every name here, so all of them are public.
export type {
  BlockOptions,
  CallOptions,
  IterateOptions,
  LoopOptions,
  NodeList,
  SignalSchemas,
  StepOptions,
  WaitForOptions,
  WorkflowBuilder,
} from './builder.js';
export { defineWorkflow } from './definition.js';
export type {
  WorkflowDefinition,
  WorkflowFunctionDefinition,
  WorkflowFunctionImplementation,
  WorkflowFunctionOptions,
  WorkflowImplementation,
  WorkflowOptions,
} from './definition-types.js';
export type {
  Flow,
  FlowCallOptions,
  FlowFanOutOptions,
  FlowFanOutResult,
  FlowStepContext,
  FlowStepOptions,
  FlowUndoContext,
  FlowWaitOptions,
  WorkflowFunction,
} from './function/flow.js';
export type { WorkflowNode } from './node.js';
export type { AttemptOptions } from './policy.js';
export type { Rule, Test } from './rules.js';
export type { StepContext, UndoContext } from './step-context.js';
