import { runTask } from '@drover/testing';
import fc from 'fast-check';
import { expect, test, vi } from 'vitest';
import { onCommit } from './interference.js';
import { build, predict, shapes, type Effect, type Shape } from './random-workflows.js';

vi.setConfig({ testTimeout: 300_000 });

const settings = (numRuns: number) => ({ seed: Number(process.env.SEED ?? 4), numRuns });
const SIGNALS = Array.from({ length: 90 }, (_, index) => ({ name: 'go', after: index < 2 ? 0 : `${index >> 1}h` }));

async function execute(list: Shape[], crashAt = 0, when: 'before' | 'after' = 'before') {
  const effects: Effect[] = [];
  const { workflow, child } = build(list, effects);
  let commits = 0;
  let effectsAtCrash = 0;
  let effectsStored = 0;
  const crash = onCommit(() => {
    if (++commits < crashAt) effectsStored = effects.length;
    if (commits !== crashAt) return undefined;
    effectsAtCrash = effects.length;
    return when;
  });
  const run = await runTask(workflow, undefined, { tasks: [child], signals: SIGNALS, middleware: [crash] });
  const identities = effects.map(({ key, attempt }) => `${key} ${attempt}`);
  const isFirst = (_: Effect, index: number) => identities.indexOf(identities[index]!) === index;
  return {
    run,
    commits,
    effects: effects.filter(isFirst),
    repeats: effects.filter((effect, index) => !isFirst(effect, index)),
    /** Those that ran between the last stored commit and the crash. */
    unrecorded: effects.slice(effectsStored, effectsAtCrash),
  };
}

type Execution = Awaited<ReturnType<typeof execute>>;

/** Runs the workflow undisturbed, and then once for each way to crash at each of its commits. */
async function atEveryCommit(list: Shape[], check: (crashed: Execution, calm: Execution, when: string) => void) {
  const calm = await execute(list);
  fc.pre(calm.commits <= 50);
  expect(calm.repeats).toEqual([]);
  for (let commit = 1; commit <= calm.commits; commit++) {
    for (const when of ['before', 'after'] as const) check(await execute(list, commit, when), calm, when);
  }
}

const names = ({ effects }: Execution) => effects.map(({ what }) => what);
const ending = ({ run }: Execution) => [run.state, run.error?.message, run.notUndone];

test('a workflow without forks does what the rules say', async () => {
  const property = fc.asyncProperty(shapes({ forks: false, endings: true, endingsInForks: false }), async (list) => {
    const execution = await execute(list);
    const { state, notUndone } = execution.run;
    expect({ state, effects: names(execution), notUndone: notUndone.length }).toEqual(predict(list));
  });
  await fc.assert(property, settings(400));
});

test('after a crash at any commit it has the same effects in the same order, and repeats only what was in flight', async () => {
  const property = fc.asyncProperty(shapes({ forks: false, endings: true, endingsInForks: false }), (list) =>
    atEveryCommit(list, (crashed, calm, when) => {
      expect(names(crashed)).toEqual(names(calm));
      expect(ending(crashed)).toEqual(ending(calm));
      expect(crashed.run.result?.log).toEqual(calm.run.result?.log);
      expect(crashed.run.trace.map(({ path, status }) => path + status)).toEqual(
        calm.run.trace.map(({ path, status }) => path + status),
      );
      const inFlight = crashed.unrecorded.filter(({ what }) => !what.startsWith('child'));
      expect(inFlight.length).toBeLessThanOrEqual(1);
      expect(crashed.repeats).toEqual(when === 'before' ? inFlight : []);
    }),
  );
  await fc.assert(property, settings(40));
});

test('with concurrent branches it has the same effects in some order', async () => {
  const property = fc.asyncProperty(shapes({ forks: true, endings: true, endingsInForks: false }), (list) =>
    atEveryCommit(list, (crashed, calm) => {
      expect(names(crashed).sort()).toEqual(names(calm).sort());
      expect(crashed.run.state).toBe(calm.run.state);
      expect(crashed.run.result?.log.sort()).toEqual(calm.run.result?.log.sort());
      expect(new Set(crashed.repeats.map(({ key }) => key)).size).toBe(crashed.repeats.length);
    }),
  );
  await fc.assert(property, settings(40));
});

test('when branches race to fail, a run that does not complete undoes each step once, after it', async () => {
  const property = fc.asyncProperty(shapes({ forks: true, endings: true, endingsInForks: true }), (list) =>
    atEveryCommit(list, ({ run, effects }) => {
      expect(run.state).not.toBe('suspended');
      expect(run.calls.filter(({ state }) => state === 'suspended')).toEqual([]);
      const undone = run.trace.filter(({ status }) => status.startsWith('undo')).map(({ path }) => path);
      expect(new Set(undone).size).toBe(undone.length);
      effects.forEach(({ what, key }, index) => {
        const undoneAt = effects.findIndex(({ undoes }) => undoes === key);
        if (undoneAt >= 0) expect(undoneAt).toBeGreaterThan(index);
        // A `b` in the name may be a compensation, whose steps are left standing.
        else if (run.state !== 'completed') expect(what).not.toMatch(/^book [^b]*$/);
      });
    }),
  );
  await fc.assert(property, settings(40));
});
