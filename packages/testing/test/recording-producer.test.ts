import { defineTask } from '@drover/core';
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

test('a duplicate is not recorded, a burst keeps its last input, and a signal may be for any run', async () => {
  const producer = createRecordingProducer();
  const choices = [{ unique: { key: 1 } }, { id: producer.newId(mail) }, { debounce: { key: 1, wait: '1s' } }];
  for (const options of choices) await producer.enqueueMany(mail, [{ to: 'first' }, { to: 'last' }], () => options);
  expect(producer.enqueued(mail).map(({ input }) => input.to)).toEqual(['first', 'first', 'last']);

  await producer.signal('id', 'approval', true);
  expect(producer.signalled()).toEqual([{ id: 'id', name: 'approval', value: true }]);
});
