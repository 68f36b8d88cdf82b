import { randomBytes } from 'node:crypto';
import { createAdmin, createSingleton, defineTask } from 'drovermq';
import { describe, expect, onTestFinished, test } from 'vitest';
import { buildFirstRelease, canBuildFirstRelease, loadRelease, type Library } from '../faults/harness/releases.js';
import { useFleet } from '../support/fleet.js';

const fleet = useFleet();
const { redis } = fleet;
const encryption = { secrets: [randomBytes(32).toString('base64')] };
const echo = defineTask({ name: 'echo', run: (input: string) => input });
const fleetKey = (name: string) => `${redis.namespace}:fleet:{${redis.namespace}}:${name}`;

function openAdmin(create = createAdmin) {
  const admin = create(redis.options);
  onTestFinished(() => admin.close());
  return admin;
}

type Use = (drover: Pick<Library, 'createAdmin' | 'createSingleton'>) => Promise<unknown>;
const FIRST_USES = Object.entries<Use>({
  task: (drover) => openAdmin(drover.createAdmin).producer.enqueue('echo', 'a', { queue: 'default' }),
  schedule: (drover) => openAdmin(drover.createAdmin).producer.enqueueEvery('1h', 'echo', 'a', { queue: 'default' }),
  blob: (drover) => openAdmin(drover.createAdmin).blobs.put('content'),
  token: (drover) => openAdmin(drover.createAdmin).tokens.create({ name: 'ci', role: 'viewer' }),
  async singleton(drover) {
    const singleton = drover.createSingleton({ ...redis.options, name: 'report', interval: '1h' }, () => {});
    await singleton.start();
    const admin = openAdmin(drover.createAdmin);
    await expect.poll(() => admin.singletons.list()).toHaveLength(1);
    await singleton.stop();
  },
});

test.each(FIRST_USES)('an empty namespace starts at format 2 with its first %s', async (_, use) => {
  expect(await openAdmin().format()).toBe(2);
  expect(await redis.keys()).toEqual([]);
  await use({ createAdmin, createSingleton });
  expect(await redis.client.get(fleetKey('format'))).toBe('2');
});

test('clients write back the format that they knew, and that the namespace was encrypted', async () => {
  await redis.startAtFormat1();
  const producer = fleet.producer();
  await producer.enqueue(echo, 'a');
  await redis.client.del(await redis.keys());
  await producer.enqueue(echo, 'b');
  expect(await redis.client.get(fleetKey('format'))).toBe('1');

  await openAdmin().upgrade();
  const encrypting = fleet.producer({ encryption });
  await encrypting.enqueue(echo, 'c');
  await redis.client.del(await redis.keys());
  await encrypting.enqueue(echo, 'd');
  expect(await redis.client.get(fleetKey('format'))).toBe('2');
  await expect(fleet.producer().enqueue(echo, 'e')).rejects.toMatchObject({ code: 'NO_SECRET' });
});

test('a singleton that encrypts stores its error in format 1 neither sealed nor plain', async () => {
  await redis.startAtFormat1();
  const run = () => Promise.reject(new Error('private'));
  const singleton = createSingleton({ ...redis.options, name: 'report', interval: '1h', encryption }, run);
  onTestFinished(() => singleton.stop());
  await singleton.start();
  const { singletons } = openAdmin();
  await expect.poll(() => singletons.list()).toMatchObject([{ lastError: expect.stringContaining('drover upgrade') }]);
});

// CI skips no test: there the build fails, and says why.
describe.skipIf(!process.env.CI && !canBuildFirstRelease())('after the first release', { timeout: 600_000 }, () => {
  const load = () => buildFirstRelease().then(() => loadRelease('first'));

  test.each(FIRST_USES)('a namespace with only a %s stays at format 1', async (_, use) => {
    const first = await load();
    await use(first);
    expect(await openAdmin().format()).toBe(1);
    await fleet.producer().enqueue(echo, 'a');
    await openAdmin(first.createAdmin).producer.enqueue('echo', 'b', { queue: 'default' });
    expect(await redis.client.get(fleetKey('format'))).toBe('1');
  });

  test('it can put no blob once the namespace is encrypted, and its blobs are still read and swept', async () => {
    const { blobs } = openAdmin((await load()).createAdmin);
    const [kept, deleted] = [await blobs.put('kept'), await blobs.put('deleted')];
    await openAdmin().upgrade();
    await fleet.worker({ tasks: [echo], encryption });
    await expect(blobs.put('plain')).rejects.toThrow(/WRONGTYPE/);
    expect(await openAdmin().blobs.text(kept)).toBe('kept');

    const movedDue = `${redis.namespace}:blobs:{${redis.namespace}}:moved-due`;
    const sealing = openAdmin((options) => createAdmin({ ...options, encryption })).blobs;
    const sealed = await sealing.put('sealed');
    await sealing.delete(deleted);
    expect((await redis.client.zrange(movedDue, 0, '-1')).sort()).toEqual([kept, sealed].sort());
  });

  test('encryption waits for the upgrade, which waits for the old nodes', async () => {
    const first = await load();
    const tasks = [first.defineTask({ name: 'echo', run: (input: string) => input })];
    const old = first.createWorker({ ...redis.options, name: 'veteran', scheduler: false, tasks });
    onTestFinished(() => old.stop());
    await old.start();
    const [admin, encrypting] = [openAdmin(), fleet.producer({ encryption })];
    const worker = fleet.idleWorker({ tasks: [echo], encryption });

    const before = await redis.keys();
    const incompatible = { code: 'INCOMPATIBLE', message: expect.stringMatching(/format 1.*drover upgrade/) };
    await expect(encrypting.enqueue('other', 'a', { queue: 'new' })).rejects.toMatchObject(incompatible);
    await expect(encrypting.fanOut(echo, ['a'])).rejects.toMatchObject(incompatible);
    await expect(encrypting.enqueueEvery('1h', echo, 'a')).rejects.toMatchObject(incompatible);
    await expect(worker.start()).rejects.toMatchObject(incompatible);
    expect(
      (await redis.keys()).filter((key) => !before.includes(key) && !/:(swept|watched|wake:.*)$/.test(key)),
    ).toEqual([]);
    expect(await admin.queues.list()).toMatchObject([{ name: 'default' }]);

    await fleet.worker({ name: 'reader', tasks: [echo], encryption: { ...encryption, encrypt: false } });
    const refusal = await admin.upgrade().catch((error: unknown) => error);
    expect(refusal).toMatchObject({ code: 'CONFLICT', message: expect.stringContaining(`: veteran (${old.id}).`) });
    expect(await admin.format()).toBe(1);

    const oldProducer = openAdmin(first.createAdmin).producer;
    const enqueueAsOld = () => oldProducer.enqueue('echo', 'a', { queue: 'default' });
    await enqueueAsOld();
    await old.stop();
    expect(await admin.upgrade()).toEqual({ from: 1, to: 2 });
    expect(await admin.upgrade()).toEqual({ from: 2, to: 2 });
    await worker.start();
    expect(await encrypting.result(await encrypting.enqueue(echo, 'b'))).toBe('b');
    await expect(old.start()).rejects.toMatchObject({ code: 'INCOMPATIBLE' });
    // A running producer looks at the format every ten seconds, and after a reconnect.
    await redis.client.call('CLIENT', 'KILL', 'TYPE', 'normal');
    await expect.poll(() => enqueueAsOld().catch((error: unknown) => error)).toMatchObject({ code: 'INCOMPATIBLE' });
  });
});
