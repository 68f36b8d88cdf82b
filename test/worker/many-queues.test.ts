import { defineQueue, defineTask } from 'drovermq';
import { expect, onTestFinished, test } from 'vitest';
import { useFleet } from '../support/fleet.js';

const { redis, producer, worker } = useFleet();

const tasksIn = (count: number, run: (queue: number) => unknown) =>
  Array.from({ length: count }, (_, index) => defineTask({ name: 'work', queue: `q${index}`, run: () => run(index) }));

test('a wake sends again only the markers of one connection, and every queue is still listened to', async () => {
  const monitor = await redis.client.monitor();
  onTestFinished(() => monitor.disconnect());
  const lastWaits = new Map<string, string[]>();
  let longest = 0;
  monitor.on('monitor', (_time, [command, ...keys]: string[], source: string) => {
    if (command !== 'bzpopmin') return;
    const markers = keys.filter((key) => key.endsWith(':marker'));
    lastWaits.set(source, markers);
    longest = Math.max(longest, markers.length);
  });
  const listenedTo = () => new Set([...lastWaits.values()].flat()).size;

  const tasks = tasksIn(260, (queue) => queue);
  await worker({ tasks });
  await expect.poll(listenedTo).toBe(260);
  const client = producer();
  for (const queue of [0, 127, 128, 259, 0]) {
    expect(await client.result(await client.enqueue(tasks[queue]!))).toBe(queue);
  }
  await expect.poll(listenedTo).toBe(260);
  expect({ connections: lastWaits.size, longest }).toEqual({ connections: 3, longest: 128 });
});

test('many busy queues share the slots by weight', async () => {
  const weightOf = (queue: number) => 1 + (queue % 3);
  const order: number[] = [];
  const tasks = tasksIn(30, (queue) => order.push(queue));
  const client = producer();
  await Promise.all(tasks.flatMap((task) => Array.from({ length: 20 }, () => client.enqueue(task))));
  const queues = Object.fromEntries(tasks.map((_, queue) => [`q${queue}`, weightOf(queue)]));
  await worker({ tasks, queues, concurrency: 4 });

  // Five turns, in each of which every queue gets its weight.
  await expect.poll(() => order.length).toBeGreaterThanOrEqual(300);
  const counts = tasks.map((_, queue) => order.slice(0, 300).filter((ran) => ran === queue).length);
  expect(counts.filter((count, queue) => Math.abs(count - 5 * weightOf(queue)) > 1)).toEqual([]);
});

test('queues that take turns at retention each get theirs', async () => {
  const tasks = Array.from({ length: 130 }, (_, index) => {
    const queue = defineQueue({ name: `q${index}`, keep: { completed: { age: '1s' } } });
    return defineTask({ name: 'work', queue, run() {} });
  });
  const running = await worker({ tasks, lease: '1s' });
  const completed = running.seen('task:completed');
  const client = producer();
  const ids = await Promise.all(tasks.slice(0, 4).map((task) => client.enqueue(task)));
  await expect.poll(() => completed).toHaveLength(4);
  await expect.poll(() => Promise.all(ids.map((id) => client.get(id)))).toEqual(ids.map(() => undefined));
});
