import { expect, it } from 'vitest';
import { reaches, useFleet } from '../support/fleet.js';
import { defineArticle, DRAFT, FIXTURE, upload, vote } from './functions.js';
import { useFixture } from './stored-fleet.js';

const fleet = useFleet();
const { fixture, idOf, openAdmin } = useFixture(fleet, FIXTURE);
const RESULT = { draft: DRAFT, spelling: 'no dictionary', early: undefined, url: undefined, by: 'EDITOR' };

async function serve() {
  const effects: string[] = [];
  await fleet.worker({ tasks: [defineArticle(false, effects), upload] });
  return effects;
}

it('a function that has completed shows its result and its steps', async () => {
  const [producer, id] = [fleet.producer(), idOf('completed')];
  expect(await producer.result(id)).toEqual(RESULT);
  expect(await producer.data(id)).toEqual({ draft: DRAFT, start: 'GO', post: 1, approval: 'EDITOR' });
});

it('functions that wait for a signal and for a child go on with their results and errors', async () => {
  const [producer, effects] = [fleet.producer(), await serve()];
  await producer.signal(idOf('waiting'), 'approval', 'editor');
  expect(await producer.result(idOf('waiting'))).toEqual(RESULT);
  await producer.signal(idOf('calling'), 'approval', 'editor');
  expect(await producer.result(idOf('calling'))).toEqual({ ...RESULT, url: 'url' });
  expect(effects).toEqual(['post']);
});

it('a function that is cancelled undoes its step with the stored result', async () => {
  const [producer, id] = [fleet.producer(), idOf('waiting')];
  await producer.dequeue(idOf('calling'));
  await producer.dequeue(id);
  const effects = await serve();
  await reaches(producer, id, 'cancelled');
  expect(effects.filter((effect) => effect.startsWith('take down'))).toContain('take down 1');
});

it('a function that failed goes on at its step, and one that owes an undo pays it', async () => {
  const [{ tasks, producer }, effects] = [openAdmin(), await serve()];
  await tasks.retryStep(idOf('failed'));
  await producer.signal(idOf('failed'), 'approval', 'editor');
  expect(await producer.result(idOf('failed'))).toEqual(RESULT);

  expect((await producer.get(idOf('owing')))?.notUndone).toEqual(['post: take down undefined is down']);
  await tasks.retry(idOf('owing'));
  expect((await reaches(producer, idOf('owing'), 'failed')).needsAttention).toBeFalsy();
  expect(effects).toContain('take down undefined');
  expect(effects).not.toContain('draft');
});

it.each(['a worker', 'the next sender'])('signals that a move left behind are carried over by %s', async (who) => {
  for (const field of ['d.movedTo', 'd.carried']) expect(JSON.stringify(fixture.keys)).toContain(field);
  const [producer, votes] = [fleet.producer(), fixture.votes as string[]];
  for (const id of who === 'a worker' ? [] : votes) {
    if (!(await producer.get(id))?.finishedAt) await producer.signal(id, 'vote', 'later');
  }
  await fleet.worker({ tasks: [vote] });
  expect(await Promise.all(votes.map((id) => producer.result(id)))).toEqual([...votes.keys()]);
});
