import { checkName, checkOptions } from '@drover/core';
import type { Policy } from './policy.js';
import type { Afresh } from './run/place.js';
import type { TraceDetails } from './run/run.js';
import type { Visit } from './run/scope.js';
import type { UndoContext } from './step-context.js';

export type NodeType =
  'step' | 'condition' | 'loop' | 'iterate' | 'compensated' | 'parallel' | 'sleep' | 'waitFor' | 'call';

/** What the builder's methods return. It is immutable, and can be used in several places. */
export interface WorkflowNode {
  readonly kind: 'node';
  readonly type: NodeType;
  readonly name: string;
}

/** User code as the interpreter sees it. The builder's types say what each kind is really given. */
export type Callback<Value = unknown> = (ctx: UndoContext, ...values: unknown[]) => Value | Promise<Value>;

export interface Branch<Node> {
  readonly label: string;
  readonly nodes: readonly Node[];
}

export type Branches = readonly Branch<PlannedNode>[];

export interface Undo {
  readonly run: Callback;
  readonly policy: Policy;
}

export interface NodeSpec extends WorkflowNode {
  readonly branches: readonly Branch<NodeSpec>[];
  readonly undo?: Undo;
  /** The signal that it waits for. */
  readonly signal?: string;
  /** Anything else that gives the entries of a run's journal their meaning. */
  readonly shape?: unknown;
  /** Without it, a second try keeps all of a visit's state. */
  readonly afresh?: Afresh;
  /** Does what is left of a visit. It is called again, with the cursor as it was saved, after a crash or suspension. */
  readonly execute: (visit: Visit, branches: Branches) => Promise<TraceDetails | void>;
}

/** A node at its place in one workflow. */
export interface PlannedNode extends NodeSpec {
  readonly id: string;
  /** Its name as a part of a path. */
  readonly segment: string;
  readonly branches: Branches;
}

/** Checks what every node has, and returns how errors refer to it. */
export function describeNode(type: NodeType, name: string, options: unknown = {}, known: string[] = []): string {
  const owner = `${type} "${checkName(name, `The name of a ${type} node`)}"`;
  checkOptions(options, known, `the options of ${owner}`);
  return owner;
}

export function createNode(spec: Omit<NodeSpec, 'kind' | 'branches'> & Partial<Pick<NodeSpec, 'branches'>>): NodeSpec {
  return Object.freeze({ kind: 'node', branches: [], ...spec });
}

/** What the ids or paths of a node's children start with. `part` tells its lists, rounds or elements apart. */
export function prefixWithin(parent: string, part?: string | number): string {
  if (part !== undefined) return `${parent}[${part}]/`;
  return parent && `${parent}/`;
}

export function nodesOf(branches: Branches, index: number): readonly PlannedNode[] {
  return branches[index]?.nodes ?? [];
}
