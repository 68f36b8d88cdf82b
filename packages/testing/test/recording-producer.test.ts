import { defineTask } from '@drover/core';
import { defineWorkflow } from '@drover/workflow';
import { expect, expectTypeOf, test } from 'vitest';
import { z } from 'zod';
import { createRecordingProducer } from '../src/index.js';

const mail = defineTask({ name: 'mail', queue: 'mail', input: z.object({ to: z.string() }) });

test('records each way to enqueue, with a copy of the input', async () => {
  const producer = createRecordingProducer();
  const input = { to: 'ada' };
  const id = await producer.enqueue(mail, input, { priority: 2 });
  input.to = 'bo';
  await producer.enqueueIn('1m', mail, input);
  await producer.enqueueAt(5000, mail, input);
  await producer.enqueueEvery('1h', 'digest', undefined, { queue: 'mail', name: 'hourly' });
  await producer.enqueueMany(mail, [{ to: 'cy' }], ({ to }) => ({ key: to }));
  expect(producer.enqueued(mail)).toMatchObject([
    { id, task: 'mail', queue: 'mail', input: { to: 'ada' }, options: { priority: 2 } },
    { delay: 60_000 },
    { at: new Date(5000) },
    { options: { key: 'cy' } },
  ]);
  expectTypeOf(producer.enqueued(mail)[0]!.input).toEqualTypeOf<{ to: string }>();
  expect(await producer.get(id)).toMatchObject({ state: 'waiting', priority: 2 });

  expect(await producer.dequeue({ schedule: 'hourly', queue: 'mail' })).toBe('cancelled');
  expect([await producer.dequeue(id), await producer.dequeue(id), await producer.dequeue('x')]).toEqual([
    'cancelled',
    'finished',
    'not-found',
  ]);
  expect(producer.dequeued()).toMatchObject([{ recurrence: '1h' }, { id }]);
  expect(producer.enqueued()).toHaveLength(3);
  producer.clear();
  expect([producer.enqueued(), producer.dequeued()]).toEqual([[], []]);
});

test('unique and a repeated id keep the first input, and debounce the last', async () => {
  const producer = createRecordingProducer();
  const choices = [{ unique: { key: 1 } }, { id: producer.newId(mail) }, { debounce: { key: 1, wait: '1s' } }];
  for (const options of choices) {
    const first = await producer.enqueue(mail, { to: 'first' }, options);
    expect(await producer.enqueue(mail, { to: 'last' }, options)).toBe(first);
  }
  expect(producer.enqueued(mail).map(({ input }) => input.to)).toEqual(['first', 'first', 'last']);
});

test('refuses what the real producer would', async () => {
  const producer = createRecordingProducer();
  const order = defineWorkflow({ name: 'order', signals: { approval: z.boolean() } });
  await expect(producer.enqueue(mail, { to: 1 as never })).rejects.toMatchObject({ code: 'INVALID_INPUT' });
  await expect(producer.enqueue(mail, { to: '' }, { delay: 1 } as never)).rejects.toThrow(/Unknown option "delay"/);
  await expect(producer.enqueue('mail')).rejects.toThrow(/needs the queue option/);
  await expect(producer.enqueueEvery({ cron: 'often' }, mail, { to: '' })).rejects.toMatchObject({
    code: 'INVALID_ARGUMENT',
  });
  await expect(producer.enqueueMany(mail, [{ to: '' }, {} as never])).rejects.toMatchObject({
    index: 1,
    ids: [expect.any(String)],
  });
  await expect(producer.signal(order, 'id', 'approval', 1 as never)).rejects.toMatchObject({ code: 'INVALID_INPUT' });
  await producer.signal(order, 'id', 'approval', true);
  expect(producer.signalled()).toEqual([{ id: 'id', name: 'approval', value: true }]);
});

test('a series that is registered again, and an id that joined another task, are recorded once', async () => {
  const producer = createRecordingProducer();
  const tick = defineTask<unknown>({ name: 'tick' });
  const series = await producer.enqueueEvery('1h', tick, { account: 1, since: new Date(0) });
  expect(await producer.enqueueEvery('60m', tick, { since: new Date(0), account: 1 })).toBe(series);
  expect(await producer.enqueueEvery('1h', tick, { account: 2 })).not.toBe(series);

  const debounce = { key: 'k', wait: '1s' };
  const [burst, id] = [await producer.enqueue(mail, { to: 'a' }, { debounce }), producer.newId(mail)];
  expect(await producer.enqueue(mail, { to: 'b' }, { debounce, id })).toBe(burst);
  await producer.enqueue(mail, { to: 'c' }, { debounce });
  expect(await producer.enqueue(mail, { to: 'b' }, { debounce, id })).toBe(burst);
  expect(producer.enqueued(mail)).toMatchObject([{ input: { to: 'c' } }]);
});
