import { defineSharedLimit, defineTask } from 'drovermq';
import { describe, expect, test } from 'vitest';
import { useFixture } from '../storage/stored-fleet.js';
import { useFleet } from '../support/fleet.js';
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

    const idsOf = (isMeant: (status: number) => boolean) =>
      new Set(answers.filter(({ status }) => isMeant(status)).map(({ id }) => id));
    const [served, refused] = [idsOf((status) => status < 300 || status === 409), idsOf((status) => status === 403)];
    // prettier-ignore
    expect([...refused].sort()).toEqual([
      'createToken', 'downloadBlob', 'endKeyHold', 'getBlob', 'getKey', 'getResult', 'getRunData', 'listBlobs', 'listKeys',
      'pauseKey', 'resumeKey', 'revokeToken', 'updateKey',
    ]);
    expect(
      [...idsOf(() => true)].filter((id) => !served.has(id) && !refused.has(id)),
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
        const query = new URLSearchParams({ [name]: typeof value === 'string' ? value : JSON.stringify(value) });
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
