import { randomBytes } from 'node:crypto';
import { toClientSettings } from '@drover/redis';
import { defineSharedLimit, defineTask, PermanentError, type Admin, type TaskFilter } from 'drovermq';
import { describe, expect, test } from 'vitest';
import { commandOn } from '../cli/command.js';
import { useFixture } from '../storage/stored-fleet.js';
import { reaches, useFleet } from '../support/fleet.js';
import { idsOf, listAll, obedientTask, openFleet } from './fleet.js';
import { openServer } from './http.js';
import { mark, MARKER, PLACES, plantMarkers } from './marked-fleet.js';

const fleet = useFleet();
const { redis } = fleet;
const limited = defineTask({
  name: 'limited',
  queue: 'api',
  sharedLimit: defineSharedLimit({ name: 'api', concurrency: 1 }),
  run() {},
});

describe('a caller with data: false', () => {
  /** What a route needs to be sent. */
  const BODIES: Record<string, unknown> = {
    createQueue: { name: 'new' },
    updateQueue: { concurrency: 9 },
    updateKey: { concurrency: 9 },
    updateNode: { concurrency: 9 },
    updateSharedLimit: { concurrency: 9 },
    changeTasks: { action: 'retry', filter: { state: 'failed' }, dryRun: true },
    signalWorkflow: { name: 'go', value: 'again' },
    enqueue: { task: 'resize' },
    enqueueMany: { task: 'resize', inputs: [1] },
    fanOut: { task: 'resize', inputs: [1] },
    createSchedule: { task: 'resize', every: '1d' },
    createToken: { name: 'mine', role: 'admin' },
  };
  const QUERIES: Record<string, string> = { watchTask: '?errors=true', getResult: '?timeout=1' };

  /** Calls each operation of the OpenAPI document with each thing that its path could name: reads first, deletes last. */
  async function walk(token: string, { ids, blob }: Awaited<ReturnType<typeof plantMarkers>>, methods: string[]) {
    const { call } = openServer(redis.options);
    const { paths } = (await call('GET /openapi.json')).body;
    const ended = [ids.completed!, ids.failed!, ids.order!, ids.fanOut!, ids.cancelled!];
    const answers = [{ id: 'metrics', ...(await call('GET /metrics', { token })) }];
    for (const method of methods) {
      for (const template of Object.keys(paths).filter((path) => paths[path][method])) {
        const id: string = paths[template][method].operationId;
        const names = {
          // The stream of a task that has not ended stays open, and later routes need what a cancel would end.
          id: ['watchTask', 'cancelTask'].includes(id) ? ended : [...Object.values(ids), blob],
          name: ['review', 'sync', 'api'],
          idOrName: ['yearly', 'planter'],
          idOrFilename: [blob],
          queue: id === 'deleteQueue' ? ['new'] : ['default'],
        };
        let filled = [template];
        for (const [slot, name] of template.matchAll(/\{(\w+)\}/g)) {
          filled = filled.flatMap((path) =>
            names[name as keyof typeof names].map((value) => path.replace(slot, value)),
          );
        }
        for (const path of filled) {
          const line = `${method.toUpperCase()} ${path}${QUERIES[id] ?? ''}`;
          answers.push({ id, ...(await call(line, { token, body: BODIES[id] })) });
        }
      }
    }
    return answers;
  }

  const markersIn = (value: unknown) => [...new Set(JSON.stringify(value).match(MARKER))].sort();

  test('gets no marker by any route, though a caller with data finds each', async () => {
    const planted = await plantMarkers(redis.options);
    const { admin, ids } = planted;
    await redis.client.hset(
      `${redis.namespace}:{default}:${ids.failed}`,
      'd.stdout',
      'hush_stdout',
      'd.stderr',
      'hush_stderr',
    );
    await fleet.worker({ tasks: [limited] });

    const full = await admin.tokens.create({ name: 'full', role: 'admin' });
    const everything = [...PLACES.map(mark), 'hush_stdout', 'hush_stderr'].sort();
    expect(markersIn(await walk(full.token, planted, ['get']))).toEqual(expect.arrayContaining(everything));

    const { token } = await admin.tokens.create({ name: 'bare', role: 'admin', data: false });
    const answers = await walk(token, planted, ['get', 'patch', 'post', 'delete']);
    expect(answers.filter((answer) => markersIn(answer).length > 0)).toEqual([]);

    const routesWith = (isMeant: (status: number) => boolean) =>
      new Set(answers.filter(({ status }) => isMeant(status)).map(({ id }) => id));
    const [served, refused] = [
      routesWith((status) => status < 300 || status === 409),
      routesWith((status) => status === 403),
    ];
    // prettier-ignore
    expect([...refused].sort()).toEqual([
      'createToken', 'disableEncryption', 'downloadBlob', 'endKeyHold', 'getBlob', 'getKey', 'getResult', 'getRunData',
      'getTaskInput',
      'listBlobs', 'listKeys', 'pauseKey', 'resumeKey', 'revokeToken', 'updateKey',
    ]);
    expect(
      [...routesWith(() => true)].filter((id) => !served.has(id) && !refused.has(id)),
      'never reached',
    ).toEqual([]);
  });

  test.for(['a token', 'authorize'])(
    'from %s is refused a search by data, and groups failures by code',
    async (how) => {
      const { admin, ids } = await plantMarkers(redis.options);
      const identity = { name: 'bare', role: 'admin', data: false } as const;
      const { token } = how === 'a token' ? await admin.tokens.create(identity) : { token: undefined };
      const server = openServer({ ...redis.options, ...(!token && { authorize: () => identity }) });
      const call = (line: string, body?: unknown) => server.call(line, { token, body });
      expect((await call('GET me')).body).toMatchObject(identity);

      const failure = (await admin.tasks.failures()).groups[0]!.id;
      for (const [name, value] of Object.entries({ input: { user: 7 }, error: 'order', key: 'k', failure })) {
        const query = new URLSearchParams({
          [name]: typeof value === 'string' ? value : JSON.stringify(value),
        }).toString();
        const change = { action: 'delete', filter: { [name]: value } };
        for (const answer of [
          await call(`GET tasks?${query}`),
          await call(`GET tasks/count?${query}`),
          await call('POST tasks/bulk', change),
          await call('POST tasks/bulk', { ...change, dryRun: true }),
        ]) {
          expect(answer).toMatchObject({
            status: 403,
            body: { error: { message: expect.stringContaining(`"${name}"`) } },
          });
        }
      }

      const [group] = (await call('GET tasks/failures')).body.groups;
      expect(group).toMatchObject({ task: 'spill', pattern: 'Error [SPILT]', count: 3 });
      const retried = await call('POST tasks/bulk', { action: 'retry', filter: { failure: group.id } });
      expect(retried.body).toEqual({ matched: 3, changed: 3 });
      expect((await call(`GET tasks/${ids.order}`)).body).toMatchObject({ state: 'failed', needsAttention: true });

      const made = await call('POST tokens', { name: 'mine', role: 'admin', data: false });
      expect(await admin.tokens.verify(made.body.token)).toMatchObject({ data: false });
      expect((await call('POST tokens', { name: 'more', role: 'viewer', data: true })).status).toBe(403);
      expect((await call('GET tokens')).body.items).toContainEqual(
        expect.objectContaining({ name: 'mine', data: false }),
      );
      await expect(admin.tokens.create({ ...identity, data: 'no' as never })).rejects.toThrow(/^data must be/);
    },
  );
});

describe('a stored token without data', () => {
  const { fixture, openAdmin } = useFixture(fleet, 'format-1-tokens');

  test('still has none, and is void once its record says otherwise', async () => {
    const { tokens } = openAdmin();
    expect(await tokens.verify(fixture.token)).toMatchObject({ name: 'support', role: 'viewer', data: false });
    const [key] = await redis.client.keys(`${redis.namespace}:tokens:*`);
    const record = JSON.parse((await redis.client.hget(key!, 'support'))!);
    await redis.client.hset(key!, 'support', JSON.stringify({ ...record, data: undefined }));
    expect(await tokens.verify(fixture.token)).toBeUndefined();
  });
});

describe('encrypted data', () => {
  const newSecret = () => randomBytes(32).toString('base64');
  const encryption = { secrets: [newSecret()] };
  const CIPHERTEXT = /\$drover/;

  /** All that the admin API shows of a fleet, without what differs from run to run. */
  async function survey(admin: Admin, ids: Record<string, string>) {
    const failures = await admin.tasks.failures();
    const filters: TaskFilter[] = [
      {},
      { input: { user: 7 } },
      ...['order 1', mark('cause'), 'spilt', 'encrypted'].map((error) => ({ error })),
      ...failures.groups.map(({ id }) => ({ failure: id })),
    ];
    const answers = {
      failures,
      tasks: await Promise.all(Object.values(ids).map((id) => admin.tasks.get(id))),
      lists: await Promise.all(filters.map((filter) => listAll(admin, { ...filter, limit: 2 }))),
      dryRuns: await Promise.all(filters.map((filter) => admin.tasks.bulk('delete', filter, { dryRun: true }))),
      children: await admin.tasks.children(ids.fanOut!),
      timelines: await Promise.all([ids.order!, ids.review!].map((id) => admin.workflows.timeline(id))),
      schedules: await admin.schedules.list(),
      singleton: (await admin.singletons.list()).find(({ name }) => name === 'sync')?.lastError,
      blobs: await admin.blobs.list(),
      warnings: (await admin.queues.get('default'))?.warnings,
    };
    const varying = /At$|^(at|until|node|selection|dataSize)$/;
    let json = JSON.stringify(answers, (name, value: unknown) => (varying.test(name) ? undefined : value));
    for (const [name, id] of Object.entries(ids)) json = json.replaceAll(id, name);
    const shown = JSON.parse(
      json.replace(/[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}/g, 'id').replace(/\\n +at [^"]*/g, ''),
    );
    // A fan-out and its children may end in one millisecond.
    const inOrder = (list: object[]) => list.map((item) => JSON.stringify(item)).sort();
    return { ...shown, lists: shown.lists.map(inOrder) };
  }

  test('gives the answers of plain data, where the secret is given', async () => {
    const plain = await plantMarkers({ ...redis.options, namespace: `${redis.namespace}-plain` });
    const sealed = await plantMarkers({ ...redis.options, encryption });
    expect(await redis.client.hget(`${redis.namespace}:{default}:${sealed.ids.failed}`, 'data')).toMatch(CIPHERTEXT);
    const expected = await survey(plain.admin, plain.ids);
    expect(expected.lists.map((list: unknown[]) => list.length).slice(1, 6)).toEqual([3, 2, 3, 3, 0]);
    expect(await survey(sealed.admin, sealed.ids)).toEqual(expected);

    const [group] = (await sealed.admin.tasks.failures()).groups;
    expect(await sealed.admin.tasks.bulk('retry', { failure: group!.id })).toEqual({ matched: 2, changed: 2 });
  });

  test('is shown as "encrypted" where the secret is not, and a search says what it has missed', async () => {
    const { admin: withSecret, ids } = await plantMarkers({ ...redis.options, encryption });
    const { cipher } = toClientSettings({ encryption });
    const printed = `plain\n${cipher.seal('hush_one ')}${cipher.seal('hush_two')}`;
    await redis.client.hset(`${redis.namespace}:{default}:${ids.failed}`, 'd.stdout', printed);
    expect((await withSecret.tasks.get(ids.failed!))?.stdout).toBe('plain\nhush_one hush_two');
    const { admin } = openFleet(redis.options);
    const shown = await survey(admin, ids);
    // Keys are readable.
    expect(JSON.stringify(shown).replaceAll(mark('key'), '')).not.toMatch(new RegExp(`hush|${CIPHERTEXT.source}`));

    expect(await admin.tasks.get(ids.failed!)).toMatchObject({
      encrypted: true,
      input: undefined,
      unopened: { input: 'encrypted', meta: 'encrypted', progress: 'encrypted' },
      error: { name: 'Error', code: 'SPILT', message: 'encrypted' },
      logs: ['encrypted', 'encrypted'],
      stdout: 'plain\nencrypted\n',
    });
    expect(await admin.tasks.get(ids.schedule!)).toMatchObject({ encrypted: true, nextRunAt: expect.any(Date) });
    expect(shown.children.items).toMatchObject([
      { unopened: { result: 'encrypted' } },
      { error: { message: 'encrypted' } },
    ]);
    expect(shown.timelines[0].steps[0]).toMatchObject({ path: 'large', unopened: { result: 'encrypted' } });
    const scheduled = await listAll(admin, { state: 'scheduled' });
    expect(scheduled).toMatchObject(Array(2).fill({ inputPreview: 'encrypted', encrypted: true }));

    const byInput = { task: 'spill', input: { user: 7 } };
    expect(await admin.tasks.list(byInput)).toEqual({ items: [], unsearched: 7 });
    expect(await admin.tasks.bulk('delete', byInput)).toEqual({ matched: 0, changed: 0, unsearched: 7 });
    await expect(admin.tasks.count(byInput)).rejects.toMatchObject({ code: 'NO_SECRET' });
    expect(await admin.tasks.list({ task: 'spill', error: 'encrypted' })).toEqual({ items: [], unsearched: 3 });
    expect(await admin.tasks.count({ task: 'spill', error: 'spilt' })).toBe(3);

    const { call } = openServer(redis.options);
    expect((await call('GET tasks/count?task=spill&error=order')).body).toEqual({ count: 0, unsearched: 3 });
    const events = (await call(`GET tasks/${ids.completed}/events`)).body;
    expect(events).toMatch(/"reason":"encrypted".*"state":"completed","encrypted":true/s);

    const { drover, text, json } = commandOn(redis);
    expect(await text('task', 'show', ids.completed!)).toMatch(/Input +\(encrypted\)\nResult +\(encrypted\)/);
    expect(await json('task', 'list', '--task', 'spill', '--input', 'user=7')).toEqual({ items: [], unsearched: 7 });
    expect(await drover('task', 'watch', ids.completed!)).toMatchObject({
      code: 0,
      stdout: '',
      stderr: expect.stringMatching(/output is encrypted.*completed: \(encrypted\)/s),
    });
    expect(await drover('task', 'delete', '--task', 'spill', '--input', 'user=7', '--yes')).toMatchObject({
      code: 1,
      stdout: expect.stringContaining('could not look into 7 tasks'),
    });

    const [group] = (await admin.tasks.failures()).groups;
    expect(group).toMatchObject({ task: 'spill', pattern: 'Error [SPILT]: encrypted', count: 3, encrypted: true });
    expect(await withSecret.tasks.count({ failure: group!.id })).toBe(3);
    expect(await admin.tasks.bulk('retry', { failure: group!.id })).toEqual({ matched: 3, changed: 3 });
  });

  test('is missed by a watch only where there is some, and for its own reason', async () => {
    const tell = defineTask({
      name: 'tell',
      async run(fails: boolean, ctx) {
        for (const value of ['a', 'b', undefined]) await ctx.emit(value);
        if (fails) throw new PermanentError('');
      },
    });
    const { admin: withSecret, producer, work } = openFleet({ ...redis.options, encryption });
    await work({ tasks: [tell] });
    const [quiet, failed] = (await producer.enqueueMany(tell, [false, true])) as [string, string];
    await Promise.all([reaches(producer, quiet, 'completed'), reaches(producer, failed, 'failed')]);
    async function watch(admin: Admin, id: string) {
      const events = [];
      for await (const { cursor: _, ...event } of admin.tasks.watch(id)) events.push(event);
      return events;
    }

    const { admin } = openFleet(redis.options);
    const [nothing, completed] = [
      { type: 'output', attempt: 1, run: 1 },
      { type: 'state', state: 'completed' },
    ];
    expect(await watch(admin, quiet)).toEqual([{ type: 'truncated', reason: 'encrypted' }, nothing, completed]);
    expect((await watch(admin, failed)).at(-1)).toMatchObject({ error: { name: 'PermanentError', message: '' } });

    const [output] = await redis.client.keys(`${redis.namespace}:own:*output*${quiet}`);
    const first = (await redis.client.lindex(output!, 0))!;
    await redis.client.lset(
      output!,
      0,
      first.replace(/\.(.)/, (_, digit) => (digit === 'A' ? '.B' : '.A')),
    );
    const rest = [{ ...nothing, value: 'b' }, nothing, completed];
    expect(await watch(withSecret, quiet)).toEqual([{ type: 'truncated', reason: 'damaged' }, ...rest]);
  });

  test('forms groups that a client with the most secrets can act on', async () => {
    const { producer, work } = openFleet({ ...redis.options, encryption });
    const obey = obedientTask('default');
    await work({ tasks: [obey] });
    await reaches(producer, await producer.enqueue(obey, { fail: 'No.' }), 'failed');
    const { admin } = openFleet({ ...redis.options, encryption: { secrets: Array.from({ length: 16 }, newSecret) } });
    const [group] = (await admin.tasks.failures()).groups;
    expect(await admin.tasks.count({ failure: group!.id })).toBe(1);
  });

  test('is read only so far for the previews of a list', async () => {
    const { admin, producer } = openFleet({ ...redis.options, encryption });
    const sizes = [4_000_000, 4_000_000, 30_000];
    for (const size of sizes) await producer.enqueue('send', 'x'.repeat(size - 2), { queue: 'mail' });
    expect((await admin.tasks.list()).items.map(({ inputPreview }) => inputPreview)).toEqual([
      '(4000000 bytes)',
      expect.stringMatching(/^\(5333\d{3} bytes\)$/),
      expect.stringMatching(/^"xxx/),
    ]);
  });

  test('is searched as far as it can be opened, page by page, and damage is told from a missing secret', async () => {
    const other = { secrets: [newSecret()] };
    const [{ admin }, stranger] = [openFleet({ ...redis.options, encryption }), fleet.producer({ encryption: other })];
    const ids: string[] = [];
    for (let n = 0; n < 7; n++) {
      ids.push(
        await (n % 2 ? stranger : admin.producer).enqueueIn(`${n + 1}h`, 'send', { to: 'ada' }, { queue: 'mail' }),
      );
    }
    const job = `${redis.namespace}:{mail}:${ids[6]}`;
    const stored = (await redis.client.hget(job, 'data'))!;
    await redis.client.hset(
      job,
      'data',
      stored.slice(0, -12) + (stored.at(-12) === 'A' ? 'B' : 'A') + stored.slice(-11),
    );
    expect(await admin.tasks.get(ids[6]!)).toMatchObject({ damaged: true, unopened: { input: 'damaged' } });

    const [found, filter] = [{ ids: [] as string[], unsearched: 0 }, { input: { to: 'ada' } }];
    let cursor: string | undefined;
    do {
      const page = await admin.tasks.list({ ...filter, limit: 1, cursor });
      found.ids.push(...idsOf(page.items));
      found.unsearched += page.unsearched ?? 0;
      cursor = page.cursor;
    } while (cursor);
    expect(found).toEqual({ ids: [ids[0], ids[2], ids[4]], unsearched: 4 });
    expect(await admin.tasks.bulk('delete', filter)).toEqual({ matched: 3, changed: 3, unsearched: 4 });
    expect((await listAll(admin, {})).map(({ inputPreview }) => inputPreview)).toEqual([
      'encrypted',
      'encrypted',
      'encrypted',
      'damaged',
    ]);
  });
});
