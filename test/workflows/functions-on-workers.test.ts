import { setTimeout as delay } from 'node:timers/promises';
import { deferred } from '@drover/core';
import { createAdmin, defineTask, defineWorkflow, PermanentError } from 'drovermq';
import { describe, expect, onTestFinished, test } from 'vitest';
import { aborted, reaches, useFleet } from '../support/fleet.js';
import { onCommit } from './interference.js';

const fleet = useFleet();
const define = (run) => defineWorkflow({ name: 'function', run });

function admin() {
  const created = createAdmin({ ...fleet.redis.options, timeout: '30s' });
  onTestFinished(() => created.close());
  return created;
}

test('a run that only waits holds no slot, and takes no turn until the wait is over', async () => {
  let turns = 0;
  const waiting = define((_, flow) => (turns++, Promise.all([flow.waitFor('go'), flow.step('quick', () => {})])));
  const quick = defineTask({ name: 'quick', run: () => 'ran' });
  await fleet.worker({ tasks: [waiting, quick], concurrency: 1 });
  const producer = fleet.producer();
  const id = await producer.enqueue(waiting);
  await reaches(producer, id, 'suspended');
  expect(await producer.result(await producer.enqueue(quick))).toBe('ran');
  await producer.signal(id, 'go', 1);
  expect(await producer.result(id)).toEqual([1, undefined]);
  expect({ turns, logs: (await producer.get(id))?.logs }).toEqual({ turns: 2, logs: [] });
});

test('a result is stored before the function goes on, at one commit for a quick step', async () => {
  const events: string[] = [];
  const workflow = define(async (_, flow) => {
    for (const name of ['a', 'b']) events.push(await flow.step(name, async () => `got ${name}`));
  });
  const note = onCommit(({ set = [] }) => void events.push(`commit ${set.map(([key]) => key).join()}`));
  await fleet.worker({ tasks: [workflow], middleware: [note] });
  const producer = fleet.producer();
  await producer.result(await producer.enqueue(workflow));
  expect(events).toEqual(['commit run', 'commit done:a', 'got a', 'commit done:b', 'got b']);
});

test('a step that is at work shows as the position, and one that its worker cuts short uses no attempt', async () => {
  const calls: unknown[] = [];
  async function slow(ctx) {
    if (calls.push([ctx.attempt, ctx.idempotencyKey]) === 1) throw await aborted(ctx.signal);
  }
  const workflow = define((_, flow) => flow.step('slow', slow).catch(() => 'caught'));
  const first = await fleet.worker({ tasks: [workflow], shutdownTimeout: 100 });
  const producer = fleet.producer();
  const id = await producer.enqueue(workflow);
  await expect.poll(async () => (await producer.get(id))?.position).toEqual(['slow']);
  await first.stop();
  await fleet.worker({ tasks: [workflow] });
  expect(await producer.result(id)).toBeUndefined();
  expect(calls).toEqual([[1, expect.any(String)], calls[0]]);
});

test('a reason for cancelling that was cut inside a character does not make the run need attention', async () => {
  const workflow = define((_, flow) => flow.cancel('😀'.slice(0, 1)));
  await fleet.worker({ tasks: [workflow] });
  const producer = fleet.producer();
  expect((await reaches(producer, await producer.enqueue(workflow), 'cancelled')).needsAttention).toBeFalsy();
});

test('of two sleeps that both ended while no worker ran, the shorter wins the race', async () => {
  const workflow = define(async (_, flow) => {
    await flow.waitFor('go');
    const sleeps = [900, 600].map((length) => flow.sleep(`${length}`, length).then(() => length));
    return Promise.race(sleeps);
  });
  const producer = fleet.producer();
  const begun = deferred();
  const first = await fleet.worker({
    tasks: [workflow],
    middleware: [onCommit(({ set }) => (set?.some(([key]) => key === 'open:600') ? begun.resolve() : undefined))],
  });
  const id = await producer.enqueue(workflow);
  await producer.signal(id, 'go');
  await begun.promise;
  await first.stop();
  // The time itself is what has to pass.
  await delay(900);
  await fleet.worker({ tasks: [workflow] });
  expect(await producer.result(id)).toBe(600);
});

test('of two children that both ended while the run had no worker, the first wins the race', async () => {
  const child = defineWorkflow({ name: 'child', queue: 'children', run: (_, flow) => flow.waitFor('end') });
  const workflow = define((_, flow) => Promise.race(['a', 'b'].map((name) => flow.call(name, child))));
  const first = await fleet.worker({ tasks: [workflow] });
  await fleet.worker({ tasks: [child] });
  const producer = fleet.producer();
  const id = await producer.enqueue(workflow);
  const [a, b] = (await reaches(producer, id, 'suspended')).waitingFor.map((wait) => wait.child);
  await Promise.all([a, b].map((one) => reaches(producer, one, 'suspended')));
  await first.stop();
  const unread = () => fleet.redis.client.hget(`${fleet.redis.namespace}:{default}:${id}`, 'd.unread');
  await producer.signal(b, 'end', 'b');
  await expect.poll(unread).toBe('1');
  await producer.signal(a, 'end', 'a');
  await expect.poll(unread).toBe('2');
  await fleet.worker({ tasks: [workflow] });
  expect(await producer.result(id)).toBe('b');
});

describe('a function that awaits something other than flow', () => {
  test('goes on, and finds its undos after a wake', async () => {
    const undone: string[] = [];
    const workflow = define(async (_, flow) => {
      await delay(5);
      await flow.step('charge', () => 'paid', { undo: (_, result) => undone.push(result) });
      await delay(5);
      await flow.waitFor('approval');
    });
    await fleet.worker({ tasks: [workflow] });
    const producer = fleet.producer();
    const id = await producer.enqueue(workflow);
    await reaches(producer, id, 'suspended');
    await producer.dequeue(id);
    await reaches(producer, id, 'cancelled');
    expect(undone).toEqual(['paid']);
  });

  test('wakes its run if that was suspended for a wait that lost a race', async () => {
    const producer = fleet.producer();
    const isSuspendedOrPatient = ({ state, logs }) => state === 'suspended' || logs.length > 0;
    const workflow = define(async (_, flow) => {
      await Promise.race([flow.waitFor('never'), flow.step('quick', () => {})]);
      while (!isSuspendedOrPatient(await producer.get(flow.id))) await delay(10);
      return flow.step('last', () => 'done');
    });
    await fleet.worker({ tasks: [workflow] });
    const id = await producer.enqueue(workflow);
    expect(await producer.result(id)).toBe('done');
    expect((await producer.get(id))?.logs).toEqual([expect.stringContaining('Move that into flow.step')]);
  });
});

describe('what cannot be carried on loses nothing', () => {
  function charging(events: string[], rest) {
    return define(async (_, flow) => {
      await flow.step('charge', () => events.push('charge'), { undo: () => events.push('refund') });
      return rest(flow);
    });
  }

  async function begin(workflow) {
    const worker = await fleet.worker({ tasks: [workflow] });
    const producer = fleet.producer();
    const id = await producer.enqueue(workflow);
    await reaches(producer, id, 'suspended');
    await worker.stop();
    return { producer, id };
  }

  test('a name that changed its kind', async () => {
    const events: string[] = [];
    const original = charging(events, (flow) => flow.waitFor('approval'));
    const { producer, id } = await begin(original);
    const changed = await fleet.worker({ tasks: [charging(events, (flow) => flow.step('approval', () => 'forged'))] });
    await producer.signal(id, 'approval', 'yes');
    expect(await reaches(producer, id, 'failed')).toMatchObject({
      needsAttention: true,
      error: { code: 'INCOMPATIBLE' },
    });

    await changed.stop();
    await fleet.worker({ tasks: [original] });
    await admin().tasks.retry(id);
    expect([await producer.result(id), events]).toEqual(['yes', ['charge']]);
    expect((await producer.get(id))?.needsAttention).toBeFalsy();
  });

  test('an undo that is owed and gone', async () => {
    const events: string[] = [];
    const original = charging(events, (flow) => flow.waitFor('approval'));
    const { producer, id } = await begin(original);
    const changed = await fleet.worker({ tasks: [define(() => Promise.reject(new PermanentError('closed')))] });
    await producer.signal(id, 'approval');
    expect(await reaches(producer, id, 'failed')).toMatchObject({ notUndone: [expect.stringMatching(/^charge: /)] });

    await changed.stop();
    await fleet.worker({ tasks: [original] });
    await admin().tasks.retry(id);
    await expect.poll(() => events).toEqual(['charge', 'refund']);
    const { needsAttention, error } = await reaches(producer, id, 'failed');
    expect([needsAttention ?? false, error?.message]).toEqual([false, 'closed']);
  });
});
