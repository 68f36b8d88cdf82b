import { readdirSync, readFileSync } from 'node:fs';
import { createProducer, createWorker, defineQueue, defineSchedule, defineTask, defineWorkflow } from 'drovermq';
import { defineSharedLimit, RetryError } from 'drovermq';
import { Redis } from 'ioredis';
import { expect, onTestFinished, test } from 'vitest';
import { watchStarts } from '../support/fleet.js';
import { ROOT } from '../support/processes.js';
import { useRedis } from '../support/redis.js';
import { obedientTask, openFleet } from './fleet.js';
import { workflowsOf } from './runs.js';

const redis = useRedis();
const page = readFileSync(`${ROOT}docs/redis.md`, 'utf8');
const documented = (pattern: RegExp) => pattern.exec(page)![1]!.trim().split(/\s+/);
const RULES = documented(/```text\n(~drover[^`]+)```/);
const ADMIN_RULES = documented(/the command line \| `([^`]+)`/);

async function userWith(name: string, rules: string[]) {
  await redis.client.call('ACL', 'SETUSER', name, 'on', '>secret', ...rules);
  return { redis: `redis://${name}:secret@127.0.0.1:${redis.server.port}`, logger: false } as const;
}

test('the documented rules are enough', async () => {
  const options = await userWith('app', RULES);
  const queue = defineQueue({ name: 'mail', concurrency: 5, rateLimit: { max: 1000, per: '1s' }, shards: 2 });
  const obey = obedientTask(queue);
  const busy = defineTask({
    name: 'busy',
    queue,
    backoff: 1,
    key: { of: () => 'tenant' },
    sharedLimit: defineSharedLimit({ name: 'api', concurrency: 1, rateLimit: { max: 1000, per: '1s' } }),
    async run(_, ctx) {
      await Promise.all([ctx.log('line'), ctx.progress(1), ctx.checkpoint.set(1)]);
      const hold = (['key', 'queue', 'sharedLimit'] as const)[ctx.attempt - 1];
      if (hold) throw new RetryError('Slow down.', { after: 5, hold });
      return ctx.blobs.text(await ctx.blobs.put('content'));
    },
  });
  const flow = defineWorkflow({ name: 'flow', queue, steps: (w) => [w.call('call', busy, () => 1), w.sleep('z', 5)] });
  const schedules = [defineSchedule({ name: 'tick', every: 100, task: obey, input: {} })];
  const { publish, broken } = workflowsOf('function', 'upload');
  const worker = createWorker({ ...options, tasks: [obey, busy, flow, publish], schedules });
  const producer = createProducer(options);
  onTestFinished(() => worker.stop().then(() => producer.close()));
  await worker.start();

  await producer.result(await producer.enqueue(flow));
  expect(await producer.result(await producer.enqueueIn(5, busy, 1, { unique: { key: 'tenant' } }))).toBe('content');
  const fanOut = await producer.fanOut('busy', [1, 2, 3], { queue, onSettled: busy });
  await producer.result(fanOut);
  await producer.children(fanOut).next();
  const starts = watchStarts(worker);
  const hanging = await producer.enqueue(obey, { hang: true });
  await starts(hanging);
  await producer.dequeue(hanging);
  await expect(producer.result(hanging)).rejects.toMatchObject({ code: 'TASK_CANCELLED' });

  const { admin } = openFleet(await userWith('operator', [...RULES, ...ADMIN_RULES]));
  await expect.poll(async () => (await admin.schedules.get('tick'))?.runs).toBeGreaterThan(0);
  const run = await producer.enqueue(publish);
  await producer.signal(run, 'approval', { by: 'ada' });
  await expect(producer.result(run)).rejects.toMatchObject({ code: 'TASK_FAILED' });
  broken.clear();
  await admin.tasks.bulk('retryStep', { version: 1 });
  await producer.result(run);
  await admin.workflows.timeline(run);
  await worker.stop();
  expect(await admin.tasks.explain(await producer.enqueue(obey, {}))).toMatchObject({ 0: { reason: 'no-node' } });
  await Promise.all([admin.tasks.list(), admin.keys.list('mail'), admin.singletons.list(), admin.doctor()]);
  await Promise.all([admin.sharedLimits.list(), admin.sharedLimits.pause('api'), admin.queues.endHold('mail')]);
  await admin.tokens.create({ name: 'ci', role: 'viewer' });
  await admin.upgrade();
  const encryption = { secrets: [Buffer.alloc(32, 1).toString('base64')] };
  await openFleet({ ...options, encryption }).producer.enqueue(obey, {});
  const auditor = openFleet(
    await userWith('auditor', [...RULES, ...ADMIN_RULES, ...documented(/encryption status` \| `([^`]+)`/)]),
  );
  expect((await auditor.admin.encryption.status()).secrets).toMatchObject([{ inUse: true }]);
  await admin.encryption.disable();
  await admin.queues.delete('mail', { force: true });
  expect((await admin.audit.list()).items[0]).toMatchObject({ action: 'queues.delete' });

  // ioredis introduces itself with CLIENT SETINFO, and carries on if it may not.
  const refusals = (await redis.client.call('ACL', 'LOG')) as string[][];
  expect(
    refusals.map((entry) => entry[entry.indexOf('object') + 1]).filter((what) => what !== 'client|setinfo'),
  ).toEqual([]);
});

test('they allow nothing outside the namespace', async () => {
  const client = new Redis((await userWith('app', RULES)).redis);
  onTestFinished(() => client.disconnect());
  for (const command of [['get', 'other:key'], ['keys', '*'], ['flushall'], ['config', 'get', 'dir']]) {
    await expect(client.call(command[0]!, command.slice(1))).rejects.toThrow(/NOPERM/);
  }
});

test('they have every command of every script, however rare, and no command that the source lacks', async () => {
  const sources = ['core', 'engine', 'singleton'].flatMap((name) =>
    (readdirSync(`${ROOT}packages/${name}/src`, { recursive: true }) as string[])
      .filter((file) => /\.(lua|ts|js)$/.test(file) && !/^(admin|batched-backend)\//.test(file))
      .map((file) => ({ file, text: readFileSync(`${ROOT}packages/${name}/src/${file}`, 'utf8') })),
  );
  const commands = new Set((await redis.client.call('COMMAND', 'LIST')) as string[]);
  const inScripts = sources
    .filter(({ file }) => file.endsWith('.lua'))
    .flatMap(({ text }) =>
      Array.from(text.matchAll(/'([A-Z]+)'/g), ([, word]) => word!)
        // A script that asks whether it may use a command can do without it.
        .filter((word) => !text.includes(`acl_check_cmd('${word}'`))
        .map((word) => word.toLowerCase()),
    )
    .filter((word) => commands.has(word));
  const allowed = RULES.filter((rule) => rule.startsWith('+')).map((rule) => rule.slice(1));
  expect([...new Set(inScripts)].filter((command) => !allowed.includes(command))).toEqual([]);

  const isCalled = (command: string) =>
    sources.some(({ text }) => new RegExp(`[.']${command}[(']|acl_check_cmd\\('${command.toUpperCase()}'`).test(text));
  expect(allowed.filter((command) => !inScripts.includes(command) && !isCalled(command))).toEqual([]);
});
