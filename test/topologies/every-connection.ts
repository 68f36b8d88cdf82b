import { createSingleton, defineTask, type ProducerOptions } from 'drovermq';
import { expect, onTestFinished } from 'vitest';
import { aborted, reaches } from '../support/fleet.js';
import { startProcess } from '../support/processes.js';
import { clientsOf } from './clients.js';

const LEASE = 2000;

/** Fails unless each connection in the table of docs/redis.md works on `redis`. */
export async function expectEveryConnectionToWork(
  redis: ProducerOptions['redis'],
  /** The output of CLIENT LIST, from every server. */
  listClients: () => Promise<string>,
  namespace?: string,
) {
  const clients = clientsOf(redis, namespace);
  const producer = clients.producer();
  const blocker = startProcess(new URL('fixtures/blocker.ts', import.meta.url), [
    JSON.stringify({ redis, namespace: clients.options.namespace, lease: LEASE }),
  ]);

  await blocker.printed('started');
  // The guard has nothing to say yet, so its last command is the one that checks a new connection.
  for (const sign of [/flags=b .*cmd=bzpopmin/, / sub=[1-9] /, /cmd=(cluster\|)?info /]) {
    await expect.poll(listClients).toMatch(sign);
  }

  // An outcome that is not kept can only arrive as a notice.
  const gate = new AbortController();
  const unkept = defineTask({ name: 'unkept', queue: 'unkept', run: () => aborted(gate.signal).then(() => 'heard') });
  const admin = clients.admin();
  await admin.queues.create({ name: 'unkept', keep: false });
  await clients.worker({ tasks: [unkept] });
  const id = await producer.enqueue(unkept);
  const result = producer.result(id);
  await reaches(producer, id, 'running');
  await expect.poll(async () => (await listClients()).match(/ sub=[1-9]/g)?.length).toBeGreaterThanOrEqual(3);

  const block = defineTask({ name: 'block', queue: 'blocking', run: () => 'rescued' });
  const blocked = await producer.enqueue(block);
  await reaches(producer, blocked, 'running');
  await clients.worker({ tasks: [block], lease: 400 });
  expect(await producer.result(blocked)).toBe('blocked');
  gate.abort();
  expect(await result).toBe('heard');

  let runs = 0;
  const singleton = createSingleton({ ...clients.options, name: 'only', interval: '1h' }, () => runs++);
  onTestFinished(() => singleton.stop());
  await singleton.start();
  await expect.poll(() => runs).toBe(1);
  // As a lock server, the same Redis gets a second connection from the admin.
  const { singletons } = clients.admin({ lockServers: [redis!] });
  expect(await singletons.list()).toContainEqual(expect.objectContaining({ name: 'only' }));

  expect(await blocker.kill('SIGTERM'), 'it leaves no handle open').toBe(0);
  expect(blocker.stderr).toBe('');
  expect(clients.logged).toEqual([]);
}
