import { setImmediate as nextTurn } from 'node:timers/promises';
import { cancellation, type RunContext } from '@drover/core';
import { defineTask, defineWorkflow, type Middleware } from 'drovermq';
import { runTask } from 'drovermq/testing';
import fc from 'fast-check';
import { expect, test, vi } from 'vitest';
import { predict } from './function-model.js';
import { onCommit, withJournal } from './interference.js';
import { describeError, programs, RETRIES, runChild, surroundings, toFunction } from './random-functions.js';
import type { Allowed, Program } from './random-functions.js';

vi.setConfig({ testTimeout: 300_000 });

const SEQUENTIAL: Allowed = { forks: [], endings: true, endingsInForks: true, isStaggered: true, sharesSignal: true };
const STAGGERED: Allowed = { ...SEQUENTIAL, forks: ['all', 'allSettled', 'race'] };
const JOINED: Allowed = { ...SEQUENTIAL, forks: ['all', 'allSettled'], endings: false, isStaggered: false };
// To find a lost race, Drover plays the function back with results left out, which would pass for another order.
const RACING: Allowed = { ...STAGGERED, isStaggered: false, sharesSignal: false };

/** `SEED` tries other programs, and `TIMES` more of them. */
function forAll(allowed: Allowed, count: number, check: (program: Program) => Promise<void>) {
  const settings = { seed: Number(process.env.SEED ?? 4), numRuns: count * Number(process.env.TIMES ?? 1) };
  return fc.assert(fc.asyncProperty(programs(allowed), check), settings);
}

interface Effect {
  what: string;
  seen: string[];
  key: string;
  attempt: number;
  /** Of an undo: the key of its step. */
  undoes?: string;
}

interface Cut {
  commit: number;
  when: 'before' | 'after';
  /** Whether the next turn is told of a crash. It is not if the worker only lost Redis. */
  isDeath: boolean;
  /** Whether the run is cancelled before its next turn. */
  cancels: boolean;
}

/** In memory a commit takes no turn of the event loop. In Redis it does, and other branches go on meanwhile. */
const slowCommits = withJournal((journal) => {
  const commit = journal.commit.bind(journal);
  journal.commit = (change) =>
    nextTurn()
      .then(() => commit(change))
      .then(() => nextTurn());
});

async function execute(program: Program, cut?: Cut) {
  const all: Effect[] = [];
  const passes: string[][] = [];
  const act = (ctx, what: string, seen: string[]) => {
    const [key, undoes] = what.startsWith('child') ? [ctx.id] : [ctx.idempotencyKey, ctx.stepIdempotencyKey];
    all.push({ what, seen, key, attempt: ctx.attempt, undoes });
  };
  const child = defineTask({ name: 'child', ...RETRIES, run: (input, ctx) => runChild({ act }, input, ctx) });
  const run = toFunction(program, { act, child, onPass: (seen) => passes.push(seen) });

  let [commits, effectsStored, effectsAtCut] = [0, 0, 0];
  let isAfterCut = false;
  const cutting = onCommit(() => {
    if (++commits < (cut?.commit ?? 0)) effectsStored = all.length;
    if (commits !== cut?.commit) return undefined;
    [effectsAtCut, isAfterCut] = [all.length, true];
    return cut.when;
  });
  const aftermath: Middleware = (ctx, next) => {
    if (!isAfterCut || ctx.task === 'child') return next();
    const { journal, abortable } = (ctx as RunContext).port;
    if (cut?.isDeath) Object.assign(journal, { crashes: 1 });
    if (cut?.cancels) abortable.abort(cancellation());
    isAfterCut = false;
    return next();
  };
  const middleware = [...(program.seed % 4 < 2 ? [slowCommits] : []), cutting, aftermath];
  const options = { ...surroundings(program), tasks: [child], middleware };
  const report = await runTask(defineWorkflow({ name: 'random', run }), undefined, options);

  const identities = all.map(({ key, attempt }) => `${key} ${attempt}`);
  const isFirst = (_: Effect, index: number) => identities.indexOf(identities[index]!) === index;
  const effects = all.filter(isFirst);
  const { state, result, error, notUndone, elapsed } = report;
  return {
    report,
    commits,
    passes,
    effects,
    repeats: all.filter((effect, index) => !isFirst(effect, index)),
    /** Those that ran between the last stored commit and the cut. */
    unrecorded: all.slice(effectsStored, effectsAtCut).filter(({ what }) => !what.startsWith('child')),
    /** In the terms of the model. */
    summary: {
      state,
      result,
      error: state === 'failed' ? describeError(error) : undefined,
      effects: effects.map(({ what, seen }) => `${what} after ${seen.join()}`),
      notUndone: notUndone.length,
      elapsed,
    },
  };
}

type Execution = Awaited<ReturnType<typeof execute>>;

/** Runs the program undisturbed, and then once for each way to cut each of its commits short. */
async function atEveryCommit(
  program: Program,
  check: (crashed: Execution, calm: Execution, cut?: Cut) => void,
  cancels = false,
) {
  const calm = await execute(program);
  fc.pre(calm.commits <= 50);
  expect(calm.repeats).toEqual([]);
  check(calm, calm);
  for (let commit = 1; commit <= calm.commits; commit++) {
    for (const when of ['before', 'after'] as const) {
      const cut = { commit, when, isDeath: program.seed % 2 === 0, cancels };
      const crashed = await execute(program, cut);
      try {
        check(crashed, calm, cut);
      } catch (error) {
        throw Object.assign(error as Error, { message: `With ${JSON.stringify(cut)}: ${(error as Error).message}` });
      }
    }
  }
}

const KINDS = [
  ['a sequential function', SEQUENTIAL],
  ['a function whose branches take turns', STAGGERED],
] as const;

test.each(KINDS)('%s does what it would as plain JavaScript', (_, allowed) =>
  forAll(allowed, 200, async (program) => {
    expect((await execute(program)).summary).toEqual(await predict(program));
  }),
);

test.each(KINDS)('%s does the same after a crash at any commit, and repeats only what was in flight', (_, allowed) =>
  forAll(allowed, 12, (program) =>
    atEveryCommit(program, (crashed, calm, cut) => {
      expect(crashed.summary).toEqual(calm.summary);
      const visits = ({ report }: Execution) => report.trace.map(({ path, status }) => `${path} ${status}`).sort();
      expect(visits(crashed)).toEqual(visits(calm));
      expect(crashed.unrecorded.length).toBeLessThanOrEqual(1);
      expect(crashed.repeats).toEqual(cut?.when === 'before' ? crashed.unrecorded : []);
    }),
  ),
);

test('with branches that run at once, a crash leaves the same effects in some order', () =>
  forAll(JOINED, 8, (program) =>
    atEveryCommit(program, (crashed, calm) => {
      const names = ({ effects }: Execution) => effects.map(({ what }) => what).sort();
      expect(names(crashed)).toEqual(names(calm));
      expect(crashed.report.state).toBe(calm.report.state);
      expect(crashed.report.result?.toSorted()).toEqual(calm.report.result?.toSorted());
      expect(new Set(crashed.repeats.map(({ key }) => key)).size).toBe(crashed.repeats.length);
    }),
  ));

function expectOneHistoryAndAllUndone({ report, effects, passes }: Execution) {
  const history = passes.reduce((longest, seen) => (seen.length > longest.length ? seen : longest), []);
  for (const seen of [...passes, ...effects.map(({ seen }) => seen), report.result ?? []]) {
    expect(seen).toEqual(history.slice(0, seen.length));
  }
  expect([report, ...report.calls].map(({ state }) => state)).not.toContain('suspended');

  const firstTries = (kind: string) => effects.filter(({ what, attempt }) => what.startsWith(kind) && attempt === 1);
  const undone = firstTries('undo').map(({ undoes }) => undoes!);
  if (report.state === 'completed') expect(undone).toEqual([]);
  const booked = report.state === 'completed' ? [] : firstTries('book').map(({ key }) => key);
  expect(undone.filter((key) => booked.includes(key))).toEqual(booked.toReversed());
  const kinds = effects.map(({ what }) => what.split(' ')[0]);
  expect(kinds.join(), 'no step runs once the undos have begun').not.toMatch(/undo,(?!undo)/);
}

test('when branches race, every pass sees one history, and a run that does not complete undoes each step once', () =>
  forAll(RACING, 10, (program) => atEveryCommit(program, expectOneHistoryAndAllUndone)));

test('so does a run that is cancelled between the crash and its next turn', () =>
  forAll(RACING, 10, (program) => atEveryCommit(program, expectOneHistoryAndAllUndone, true)));
