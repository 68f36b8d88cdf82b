import { defineTask } from '@drover/core';
import { defineWorkflow, type StepContext, type WorkflowBuilder, type WorkflowNode } from '@drover/workflow';
import fc from 'fast-check';

type Fails = 'never' | 'once' | 'always';

export type Shape =
  | { type: 'step'; fails: Fails; undo: Fails | undefined }
  | { type: 'call'; fails: boolean }
  | { type: 'sleep' | 'waitFor' | 'cancel' }
  | { type: 'condition'; holds: boolean; lists: [Shape[], Shape[]] }
  | { type: 'loop'; count: number; lists: [Shape[]] }
  | { type: 'iterate'; count: number; concurrency: number; lists: [Shape[]] }
  | { type: 'compensated'; recover: boolean; lists: [Shape[], Shape[]] }
  | { type: 'parallel'; lists: Shape[][] };

interface Allowed {
  forks: boolean;
  /** Failures for good and cancellations, which race with concurrent branches. */
  endings: boolean;
  endingsInForks: boolean;
  inCompensation?: boolean;
}

export function shapes(allowed: Allowed, depth = 3): fc.Arbitrary<Shape[]> {
  const { forks, endings, endingsInForks, inCompensation } = allowed;
  const fails = fc.constantFrom<Fails>('never', 'never', 'never', 'never', 'once', endings ? 'always' : 'once');
  const count = fc.integer({ min: 0, max: 3 });
  const step = fc.record({ type: fc.constant('step'), fails, undo: fc.option(fails, { nil: undefined }) });
  const kinds: [number, fc.Arbitrary<unknown>][] = [
    [16, step],
    [2, fc.record({ type: fc.constant('call'), fails: fails.map((how) => how === 'always') })],
    [3, fc.record({ type: fc.constantFrom('sleep', 'waitFor') })],
    [endings && !inCompensation ? 1 : 0, fc.constant({ type: 'cancel' })],
  ];
  if (depth > 0) {
    const list = shapes(allowed, depth - 1);
    const branch = shapes({ ...allowed, endings: endings && endingsInForks }, depth - 1);
    const compensation = shapes({ ...allowed, inCompensation: true }, depth - 1);
    const node = (type: string, lists: fc.Arbitrary<Shape[]>[], rest = {}) =>
      fc.record({ type: fc.constant(type), lists: fc.tuple(...lists), ...rest });
    kinds.push(
      [2, node('condition', [list, list], { holds: fc.boolean() })],
      [2, node('loop', [list], { count })],
      [2, node('iterate', [list], { count, concurrency: fc.constant(1) })],
      [6, node('compensated', [list, compensation], { recover: fc.boolean() })],
      [forks ? 3 : 0, node('iterate', [branch], { count, concurrency: fc.constant(2) })],
      [forks ? 4 : 0, node('parallel', [branch, branch])],
    );
  }
  const any = fc.oneof(...kinds.map(([weight, arbitrary]) => ({ weight, arbitrary })));
  return fc.array(any as fc.Arbitrary<Shape>, { minLength: 1, maxLength: 3 });
}

export interface Effect {
  /** What happened, in terms that do not depend on the run. */
  what: string;
  key: string;
  attempt: number;
  /** Of an undo: the key of its step. */
  undoes?: string;
}

type Data = { log: string[]; rounds: Record<string, number> };

/** The workflow that `list` describes. All its code reports to `effects`. */
export function build(list: Shape[], effects: Effect[]) {
  function act(ctx: StepContext<unknown, Data>, what: string, fails: Fails = 'never', undoes?: string) {
    effects.push({ what, key: ctx.idempotencyKey, attempt: ctx.attempt, undoes });
    ctx.data.log.push(what);
    if (fails === 'always' || (fails === 'once' && ctx.attempt === 1)) throw new Error(what);
  }
  const child = defineTask({
    name: 'child',
    attempts: 1,
    run({ name, fails }: { name: string; fails: boolean }, ctx) {
      effects.push({ what: `child ${name}`, key: ctx.id, attempt: 1 });
      if (fails) throw new Error(`child ${name}`);
      return `result ${name}`;
    },
  });

  function toNode(w: WorkflowBuilder<unknown, Data>, shape: Shape, name: string): WorkflowNode {
    const lists = 'lists' in shape ? shape.lists.map((nodes, index) => toList(w, nodes, name + 'ab'[index])) : [];
    const [first = [], second = []] = lists;
    switch (shape.type) {
      case 'step':
        return w.step(name, (ctx) => act(ctx, `${shape.undo ? 'book' : 'do'} ${name}`, shape.fails), {
          attempts: 2,
          undo: shape.undo && {
            attempts: 2,
            run: (ctx) => act(ctx, `undo ${name}`, shape.undo, ctx.stepIdempotencyKey),
          },
        });
      case 'cancel':
        return w.step(name, (ctx) => ctx.cancel());
      case 'call':
        return w.call(name, child, () => ({ name, fails: shape.fails }), {
          onResult: (ctx, result) => ctx.data.log.push(result),
        });
      case 'sleep':
        return w.sleep(name, '1h');
      case 'waitFor':
        return w.waitFor(name, { signal: 'go', onSignal: (ctx) => act(ctx, `signal ${name}`) });
      case 'condition':
        return w.condition(name, (ctx) => (act(ctx, `test ${name}`), shape.holds), {
          whenTrue: first,
          whenFalse: second,
        });
      case 'loop': {
        // Each visit counts its own rounds, under the key of the step before it.
        const visit = (ctx: StepContext<unknown, Data>) => String(ctx.currentIteration);
        const loop = w.loop(
          'rounds',
          (ctx) => (ctx.data.rounds[visit(ctx)] = (ctx.data.rounds[visit(ctx)] ?? 0) + 1) <= shape.count,
          first,
        );
        return w.iterate(name, (ctx) => [ctx.idempotencyKey], [loop]);
      }
      case 'iterate':
        return w.iterate(name, () => Array.from({ length: shape.count }, (_, index) => index), first, {
          concurrency: shape.concurrency,
        });
      case 'compensated':
        return w.compensated(name, { steps: first, compensation: second, recover: shape.recover });
      case 'parallel':
        return w.parallel(name, lists);
    }
  }
  const toList = (w: WorkflowBuilder<unknown, Data>, nodes: Shape[], prefix: string): WorkflowNode[] =>
    nodes.map((shape, index) => toNode(w, shape, prefix + index));

  const workflow = defineWorkflow({
    name: 'random',
    data: (): Data => ({ log: [], rounds: {} }),
    steps: (w) => toList(w, list, 'n'),
  });
  return { workflow, child };
}

/** What the documented rules say that a workflow without forks does, worked out with no journal and no interpreter. */
export function predict(list: Shape[]): { state: string; effects: string[]; notUndone: number } {
  const effects: string[] = [];
  let owed: { name: string; fails: Fails }[] = [];
  let notUndone = 0;
  type Ending = 'failed' | 'cancelled' | undefined;

  const attempt = (what: string, fails: Fails): Ending => {
    effects.push(...(fails === 'never' ? [what] : [what, what]));
    return fails === 'always' ? 'failed' : undefined;
  };
  const undoFrom = (from: number) => {
    for (const { name, fails } of owed.splice(from).reverse()) if (attempt(`undo ${name}`, fails)) notUndone++;
  };
  const runList = (nodes: Shape[], prefix: string) =>
    nodes.reduce<Ending>((ending, shape, index) => ending ?? runNode(shape, prefix + index), undefined);

  function runNode(shape: Shape, name: string): Ending {
    switch (shape.type) {
      case 'step':
        if (shape.undo) owed.push({ name, fails: shape.undo });
        return attempt(`${shape.undo ? 'book' : 'do'} ${name}`, shape.fails);
      case 'cancel':
        return 'cancelled';
      case 'call':
        effects.push(`child ${name}`);
        return shape.fails ? 'failed' : undefined;
      case 'waitFor':
        return attempt(`signal ${name}`, 'never');
      case 'condition':
        effects.push(`test ${name}`);
        return shape.holds ? runList(shape.lists[0], `${name}a`) : runList(shape.lists[1], `${name}b`);
      case 'loop':
      case 'iterate':
        return Array.from({ length: shape.count }).reduce<Ending>(
          (ending) => ending ?? runList(shape.lists[0], `${name}a`),
          undefined,
        );
      case 'compensated': {
        const from = owed.length;
        const ending = runList(shape.lists[0], `${name}a`);
        if (ending !== 'failed') return ending;
        undoFrom(from);
        shape.lists[1].forEach((node, index) => runNode(node, `${name}b${index}`) && notUndone++);
        if (shape.recover) return undefined;
        owed = owed.slice(0, from);
        return 'failed';
      }
      default:
        return undefined;
    }
  }

  const ending = runList(list, 'n');
  if (ending) undoFrom(0);
  return { state: ending ?? 'completed', effects, notUndone };
}
