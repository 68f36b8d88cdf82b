import { defineWorkflow, PermanentError } from 'drovermq';
import { expect, test, vi } from 'vitest';
import { numbered, obedientTask, openFleet } from '../admin/fleet.js';
import { useRedis } from '../support/redis.js';
import { commandOn } from './command.js';

/** An operator at a terminal, who says yes after `meanwhile`. */
const operator = vi.hoisted(() => ({ asked: [] as string[], meanwhile: async (): Promise<unknown> => undefined }));
vi.mock('../../packages/cli/src/terminal/output.js', async (original) => ({
  ...(await original()),
  async confirm(_: unknown, question: () => Promise<string>) {
    operator.asked.push(await question());
    await operator.meanwhile();
    operator.meanwhile = async () => undefined;
  },
}));

const redis = useRedis();
const { text, json } = commandOn(redis);
const obey = obedientTask('mail');

test.each(['task delete --all', 'task cancel --queue mail', 'queue drain mail'])(
  '%s takes only what it asked about',
  async (line) => {
    const { producer, counts } = openFleet(redis.options);
    await producer.enqueueMany(obey, numbered(20));
    operator.meanwhile = () => producer.enqueueMany(obey, numbered(100));
    expect(await text(...line.split(' '))).toMatch(/ed 20 tasks/);
    expect(operator.asked.at(-1)).toContain('20 tasks');
    expect(await counts('mail')).toMatchObject({ waiting: 100 });
  },
);

test('a script passes on the selection of its dry run', async () => {
  const { producer } = openFleet(redis.options);
  await producer.enqueueMany(obey, numbered(2));
  const { selection } = await json('task', 'delete', '--all', '--dry-run');
  await producer.enqueue(obey, {});
  expect(await text('task', 'delete', '--all', '--selection', selection)).toBe('Deleted 2 tasks.');
});

test('resuming a queue and removing a schedule say what follows', async () => {
  const { admin, producer } = openFleet(redis.options);
  await admin.queues.create({ name: 'mail', concurrency: 0 });
  expect(await text('queue', 'resume', 'mail')).toContain('concurrency is 0, so nothing will start');
  const id = await producer.enqueueEvery({ cron: '0 0 1 1 *' }, obey, {});
  await admin.schedules.runNow(id);
  expect(await text('schedule', 'remove', id)).toContain('cancelled 1 waiting task');
  expect(operator.asked.at(-1)).toContain('cancel 1 waiting task');
});

test('runs are marked and left if they need attention, and start over only after a warning', async () => {
  const { producer, work, counts } = openFleet(redis.options);
  const cause = new AggregateError([new Error('first depot'), new Error('second depot')], 'no depot');
  const refuse = () => Promise.reject(new PermanentError('Refused', { cause }));
  const order = defineWorkflow<boolean>({
    name: 'order',
    steps: (w) => [
      w.step('charge', () => {}, { undo: (ctx) => (ctx.input ? undefined : refuse()) }),
      w.step('ship', refuse),
    ],
  });
  const worker = await work({ tasks: [order] });
  const [, refunded = ''] = await producer.enqueueMany(order, [false, true]);
  await expect.poll(() => counts('default')).toMatchObject({ failed: 2 });
  await worker.stop();

  for (const verb of ['list', 'failures']) expect((await text('task', verb)).match(/needs attention/g)).toHaveLength(1);
  expect(await text('task', 'show', refunded)).toMatch(/Inner Error: second depot[^]*History[^]*first depot/);
  expect(await text('task', 'retry', refunded)).toContain('starts over');
  expect(operator.asked.at(-1)).toContain('starts over');
  expect(await text('task', 'delete', '--state', 'failed')).toMatch(/Deleted 0 tasks.*need attention: 1/);
  expect(await text('task', 'delete', '--needs-attention')).toBe('Deleted 1 task.');
});
