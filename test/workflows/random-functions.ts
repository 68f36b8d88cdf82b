import fc from 'fast-check';
import { seeded } from '../faults/harness/seeded.js';

export type Fails = 'never' | 'once' | 'always';

export type Statement =
  | { type: 'step' | 'call'; fails: Fails; undo: Fails | undefined }
  | { type: 'sleep' | 'throw' | 'cancel' }
  | { type: 'wait'; limit: 'none' | 'timeout' | 'race' }
  | { type: 'if'; holds: boolean; blocks: [Block, Block] }
  | { type: 'loop'; count: number; blocks: [Block] }
  | { type: 'try'; catches: boolean; blocks: [Block, Block, Block] }
  | { type: 'all' | 'allSettled' | 'race'; blocks: Block[] };
type Block = Statement[];

export interface Program {
  body: Block;
  /** Each branch begins with a sleep of its own length, so that no two things ever happen at one moment. */
  isStaggered: boolean;
  /** Whether the waits outside any branch share one signal. Every other wait has its own. */
  sharesSignal: boolean;
  /** Decides the length of each sleep and the time of each signal. */
  seed: number;
  isCancelled: boolean;
}

export interface Allowed extends Pick<Program, 'isStaggered' | 'sharesSignal'> {
  forks: ('all' | 'allSettled' | 'race')[];
  /** Failures for good, timeouts and cancellations. */
  endings: boolean;
  endingsInForks: boolean;
}

const HOUR = 3_600_000;
const SHARED = 'go';

function blocks(allowed: Allowed, depth: number): fc.Arbitrary<Block> {
  const { forks, endings, endingsInForks } = allowed;
  const fails = fc.constantFrom<Fails>('never', 'never', 'never', 'never', 'once', endings ? 'always' : 'once');
  const work = (type: string) =>
    fc.record({ type: fc.constant(type), fails, undo: fc.option(fails, { nil: undefined }) });
  const limit = fc.constantFrom('none', 'race', 'race', endings ? 'timeout' : 'race');
  const kinds: [number, fc.Arbitrary<unknown>][] = [
    [20, work('step')],
    [4, work('call')],
    [4, fc.constant({ type: 'sleep' })],
    [10, fc.record({ type: fc.constant('wait'), limit })],
    [endings ? 1 : 0, fc.record({ type: fc.constantFrom('throw', 'cancel') })],
  ];
  if (depth > 0) {
    const block = blocks(allowed, depth - 1);
    const branch = blocks({ ...allowed, endings: endings && endingsInForks }, depth - 1);
    const around = (type: string, inner: fc.Arbitrary<Block>[], rest = {}) =>
      fc.record({ type: fc.constant(type), blocks: fc.tuple(...inner), ...rest });
    kinds.push(
      [3, around('if', [block, block], { holds: fc.boolean() })],
      [4, around('loop', [block], { count: fc.integer({ min: 0, max: 3 }) })],
      [7, around('try', [block, block, block], { catches: fc.boolean() })],
      ...forks.map((type): (typeof kinds)[number] => [6, around(type, [branch, branch])]),
    );
  }
  const any = fc.oneof(...kinds.map(([weight, arbitrary]) => ({ weight, arbitrary })));
  return fc.array(any as fc.Arbitrary<Statement>, { minLength: 1, maxLength: 3 });
}

export function programs(allowed: Allowed): fc.Arbitrary<Program> {
  return fc.record({
    body: fc.tuple(blocks(allowed, 2), blocks(allowed, 2)).map((halves) => halves.flat()),
    isStaggered: fc.constant(allowed.isStaggered),
    sharesSignal: fc.constant(allowed.sharesSignal),
    seed: fc.nat(1000),
    isCancelled: fc.constantFrom(false, false, false, allowed.endings),
  });
}

/** From one hour to `hours` more, and in practice never the same for two names. */
const timeOf = ({ seed }: Program, name: string, hours = 1) =>
  Math.floor(HOUR * (1 + hours * seeded(`${seed} ${name}`)()));

const isFork = ({ type }: Statement) => type === 'all' || type === 'allSettled' || type === 'race';

/** What reaches a run from outside, in the terms of `runTask`. */
export function surroundings(program: Program) {
  const signals: { name: string; value: string; after: number }[] = [];
  let shared = 0;
  function visit(block: Block, prefix: string, isShared: boolean) {
    for (const [index, statement] of block.entries()) {
      const name = prefix + index;
      if (statement.type === 'wait' && isShared) shared++;
      else if (statement.type === 'wait') {
        signals.push({ name, value: name, after: timeOf(program, `${name} comes`, 6) });
      }
      if (!('blocks' in statement)) continue;
      const inner = statement.type === 'loop' ? Array(statement.count).fill(statement.blocks[0]) : statement.blocks;
      inner.forEach((one, place) => visit(one, name + 'abc'[place], isShared && !isFork(statement)));
    }
  }
  visit(program.body, 'n', program.sharesSignal);
  for (let [count, after] = [0, 0]; count < shared; count++) {
    // Some come early or in a burst, and some too late for a race.
    const gap = timeOf(program, `gap ${count}`, 4);
    signals.push({ name: SHARED, value: `${SHARED} ${count}`, after: (after += gap < 2 * HOUR ? gap >> 6 : gap) });
  }
  return { signals, cancelAfter: program.isCancelled ? timeOf(program, 'cancellation', 5) : undefined };
}

/** What a program's code tells of itself. */
export interface Witness {
  /** `seen` is all that the function had been given when it asked for the step. */
  act: (ctx, what: string, seen: string[]) => void;
  /** The task for calls. Its code is `runChild`. */
  child: unknown;
  /** At each call of the function, with the list that it adds to. */
  onPass?: (seen: string[]) => void;
  /** Only the model is told that a wait has lost its race. */
  onLost?: (name: string) => void;
}

export const RETRIES = { attempts: 2, backoff: () => 60_000 };

function failIf(fails: Fails, { attempt }: { attempt: number }, what: string): void {
  if (fails === 'always' || (fails === 'once' && attempt === 1)) throw new Error(what);
}

export function runChild({ act }: Pick<Witness, 'act'>, { name, fails, seen }, ctx) {
  act(ctx, `child ${name}`, seen);
  failIf(fails, ctx, name);
  return { name, at: new Date(7) };
}

/** The function that `program` describes. It returns all that it was given, in order. */
export function toFunction(program: Program, { act, child, onPass, onLost }: Witness) {
  return async (_: unknown, flow) => {
    const seen: string[] = [];
    onPass?.(seen);
    const show = (result) => (result ? `${result.name} at ${result.at.getTime()}` : 'nothing');

    async function runBlock(block: Block, prefix: string, isShared: boolean) {
      for (const [index, statement] of block.entries()) await runStatement(statement, prefix + index, isShared);
    }

    async function runStatement(statement: Statement, name: string, isShared: boolean): Promise<unknown> {
      const before = [...seen];
      const inner = (place: number, block = (statement as { blocks: Block[] }).blocks[place]!) =>
        runBlock(block, name + 'abc'[place], isShared && !isFork(statement));
      const lookUp = <Value>(value: Value): Promise<Value> =>
        flow.step(name, (ctx) => (act(ctx, `do ${name}`, before), value));

      switch (statement.type) {
        case 'step':
        case 'call': {
          const { fails, undo: undoFails } = statement;
          const undo = undoFails && {
            ...RETRIES,
            run(ctx, result) {
              act(ctx, `undo ${name} of ${show(result)}`, before);
              failIf(undoFails, ctx, name);
            },
          };
          const code = (ctx) => {
            act(ctx, `${undo ? 'book' : 'do'} ${name}`, before);
            failIf(fails, ctx, name);
            return { name, at: new Date(5) };
          };
          const result = await (statement.type === 'step'
            ? flow.step(name, code, { ...RETRIES, undo })
            : flow.call(name, child, { name, fails, seen: before }, { undo }));
          return seen.push(show(result));
        }
        case 'sleep':
          await flow.sleep(name, timeOf(program, name));
          return seen.push(name);
        case 'wait': {
          const [signal, patience] = [isShared ? SHARED : name, timeOf(program, name)];
          const wait = flow.waitFor(name, { signal, timeout: statement.limit === 'timeout' ? patience : undefined });
          const value = await (statement.limit === 'race'
            ? Promise.race([wait, flow.sleep(`${name} limit`, patience)])
            : wait);
          if (value === undefined) onLost?.(name);
          return seen.push(`${name} got ${value}`);
        }
        case 'throw':
          throw new Error(name);
        case 'cancel':
          return flow.cancel();
        case 'if':
          return inner((await lookUp(statement.holds)) ? 0 : 1);
        case 'loop': {
          const count = await lookUp(statement.count);
          for (let round = 0; round < count; round++) await inner(round, statement.blocks[0]);
          return undefined;
        }
        case 'try':
          try {
            return await inner(0);
          } catch (error) {
            if (!statement.catches) throw error;
            seen.push(`${name} caught ${describeError(error)}`);
            return await inner(1);
          } finally {
            await inner(2);
          }
        default: {
          const branches = statement.blocks.map(async (_, place) => {
            if (program.isStaggered) await flow.sleep(`${name} start ${place}`, timeOf(program, `${name} ${place}`));
            await inner(place);
            return place;
          });
          if (statement.type === 'race') return seen.push(`${name} won by ${await Promise.race(branches)}`);
          if (statement.type === 'all') return seen.push(`${name} joined ${(await Promise.all(branches)).join()}`);
          return seen.push(`${name} ${(await Promise.allSettled(branches)).map(({ status }) => status).join()}`);
        }
      }
    }

    await runBlock(program.body, 'n', program.sharesSignal);
    return [...seen];
  };
}

/** Drover words its own errors, so of those only the code counts. */
export const describeError = (error): string => error.code ?? error.message;
