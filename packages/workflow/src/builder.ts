import { DroverError, invalid, type Duration, type Meta, type Schema, type Task } from '@drover/core';
import type { Branch, NodeSpec, WorkflowNode } from './node.js';
import { call } from './nodes/call.js';
import { compensated } from './nodes/compensated.js';
import { condition, loop } from './nodes/decisions.js';
import { iterate } from './nodes/iterate.js';
import { parallel } from './nodes/parallel.js';
import { sleep } from './nodes/sleep.js';
import { step, type UndoOption } from './nodes/step.js';
import { waitFor } from './nodes/wait-for.js';
import type { AttemptOptions } from './policy.js';
import { all, any, not, rule, type Rule, type Test } from './rules.js';
import type { StepContext, UndoContext } from './step-context.js';

export type SignalSchemas = Record<string, Schema>;

type Awaitable<Value> = Value | Promise<Value>;
export type SignalValue<Of> = Of extends Schema<unknown, infer Value> ? Value : unknown;

type ItemOf<Of> =
  Of extends ReadonlyMap<unknown, infer Item> ? Item : Of extends Iterable<infer Item> ? Item : Of[keyof Of];
type KeyOf<Of> = Of extends ReadonlyMap<infer Key, unknown> ? Key : Of extends Iterable<unknown> ? number : string;

/** An array of nodes, or a function that makes one with the builder that it is given. */
export type NodeList<Builder> = readonly WorkflowNode[] | ((w: Builder) => readonly WorkflowNode[]);

export interface StepOptions<Context> extends AttemptOptions {
  /** Takes back the step's effect. As an object, it can have its own `attempts`, `backoff` and `timeout`. */
  undo?: UndoOption<(ctx: Context) => unknown>;
}

export interface LoopOptions extends AttemptOptions {
  /** The loop fails if its test still holds after this many rounds. 10,000 by default. */
  maxRounds?: number;
}

export interface IterateOptions extends AttemptOptions {
  /** How many elements may be under way at once. 1 by default. */
  concurrency?: number;
}

export interface BlockOptions<Builder> {
  steps: NodeList<Builder>;
  compensation?: NodeList<Builder>;
  /** Stops the error here, and goes on to the next node. */
  recover?: boolean;
}

export interface WaitForOptions<Context, Value> {
  /** Fails with `TIMEOUT` after this long. Without it there is no limit. */
  timeout?: Duration;
  onSignal?: (ctx: Context, value: Value) => unknown;
}

export interface ChildOptions {
  /** As for `enqueue`. */
  priority?: number;
  /** In place of the parent's, which the child has by default. */
  meta?: Meta;
}

export interface CallOptions<Context, Undo, Result> extends ChildOptions {
  onResult?: (ctx: Context, result: Result) => unknown;
  undo?: UndoOption<(ctx: Undo) => unknown>;
}

/** Makes a workflow's nodes. Its type carries the types of the context to their code. */
export interface WorkflowBuilder<
  Input = unknown,
  Data = Record<string, unknown>,
  Signals = SignalSchemas,
  Item = unknown,
  Key = unknown,
> {
  step(
    name: string,
    run: (ctx: StepContext<Input, Data, Item, Key>) => unknown,
    options?: StepOptions<UndoContext<Input, Data, Item, Key>>,
  ): WorkflowNode;

  /** Runs one of two lists, then goes on. */
  condition(
    name: string,
    test: Test<StepContext<Input, Data, Item, Key>>,
    options: AttemptOptions & Partial<Record<'whenTrue' | 'whenFalse', NodeList<this>>>,
  ): WorkflowNode;

  /** Runs `steps` for as long as `test` holds. */
  loop(
    name: string,
    test: Test<StepContext<Input, Data, Item, Key>>,
    steps: NodeList<this>,
    options?: LoopOptions,
  ): WorkflowNode;

  /** Runs `steps` for each element of an array, Map or Set, or each property of an object. */
  iterate<Collection extends object>(
    name: string,
    collection: (ctx: StepContext<Input, Data, Item, Key>) => Awaitable<Collection>,
    steps: NodeList<WorkflowBuilder<Input, Data, Signals, ItemOf<Collection>, KeyOf<Collection>>>,
    options?: IterateOptions,
  ): WorkflowNode;
  iterate<Element = unknown>(
    name: string,
    path: string,
    steps: NodeList<WorkflowBuilder<Input, Data, Signals, Element>>,
    options?: IterateOptions,
  ): WorkflowNode;

  /** If one of `steps` fails, undoes them and runs `compensation`. With `recover` the error stops here. */
  compensated(name: string, options: BlockOptions<this>): WorkflowNode;

  parallel(name: string, branches: readonly NodeList<this>[]): WorkflowNode;

  /** Waits for a duration or until a Date. */
  sleep(
    name: string,
    length: Duration | Date | ((ctx: StepContext<Input, Data, Item, Key>) => Awaitable<Duration | Date>),
  ): WorkflowNode;

  /** Waits for the signal of that name. */
  waitFor<Name extends keyof Signals & string>(
    name: Name,
    options?: WaitForOptions<StepContext<Input, Data, Item, Key>, SignalValue<Signals[Name]>>,
  ): WorkflowNode;
  waitFor<Name extends keyof Signals & string>(
    name: string,
    options: WaitForOptions<StepContext<Input, Data, Item, Key>, SignalValue<Signals[Name]>> & { signal: Name },
  ): WorkflowNode;

  /** Enqueues another task or workflow, once, and waits for its result. */
  call<ChildInput, Result>(
    name: string,
    task: Task<ChildInput, Result>,
    input: (ctx: StepContext<Input, Data, Item, Key>) => Awaitable<NoInfer<ChildInput>>,
    options?: CallOptions<StepContext<Input, Data, Item, Key>, UndoContext<Input, Data, Item, Key>, Result>,
  ): WorkflowNode;
  call(name: string, task: Task<undefined>): WorkflowNode;

  /** Names a test, so that the trace can say that it decided. */
  rule(name: string, test: Test<StepContext<Input, Data, Item, Key>>): Rule<StepContext<Input, Data, Item, Key>>;
  all(...tests: Test<StepContext<Input, Data, Item, Key>>[]): Rule<StepContext<Input, Data, Item, Key>>;
  any(...tests: Test<StepContext<Input, Data, Item, Key>>[]): Rule<StepContext<Input, Data, Item, Key>>;
  not(test: Test<StepContext<Input, Data, Item, Key>>): Rule<StepContext<Input, Data, Item, Key>>;
}

/** Checks a list of nodes that a user gave as an array, or as a function of the builder. */
export function toBranch(label: string, list: unknown, owner: string): Branch<NodeSpec> {
  const nodes: unknown = typeof list === 'function' ? list(builder) : list;
  const where = `${label} of ${owner}`;
  if (!Array.isArray(nodes)) throw invalid(where, 'an array of nodes, or a function that returns one', nodes);
  const names = new Set<string>();
  for (const [index, node] of (nodes as (NodeSpec | undefined)[]).entries()) {
    if (node?.kind !== 'node') throw invalid(`Item ${index} in ${where}`, 'a node, such as w.step(…)', node);
    if (names.has(node.name)) {
      const message = `Duplicate name: two nodes in ${where} are named "${node.name}". Rename one.`;
      throw new DroverError('INVALID_ARGUMENT', message);
    }
    names.add(node.name);
  }
  return { label, nodes: [...nodes] };
}

/** The nodes that hold lists are given `toBranch`, because importing it would make a cycle. */
export type ToBranch = typeof toBranch;

/** One builder serves every workflow: only its type differs. */
const builder: Record<keyof WorkflowBuilder, unknown> = Object.freeze({
  step,
  condition: condition.bind(undefined, toBranch),
  loop: loop.bind(undefined, toBranch),
  iterate: iterate.bind(undefined, toBranch),
  compensated: compensated.bind(undefined, toBranch),
  parallel: parallel.bind(undefined, toBranch),
  sleep,
  waitFor,
  call,
  rule,
  all,
  any,
  not,
});
