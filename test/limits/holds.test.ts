import { defineBatchTask, defineQueue, defineSharedLimit, defineTask, defineWorkflow } from 'drovermq';
import { RetryError, type HoldTarget, type TaskContext } from 'drovermq';
import { runTask, startTestFleet } from 'drovermq/testing';
import { describe, expect, it, onTestFinished } from 'vitest';
import { openServer } from '../admin/http.js';
import { commandOn } from '../cli/command.js';
import { reaches } from '../support/fleet.js';
import { gate, grantedAt, range, useStage } from './stage.js';

const fleet = useStage();
const TARGETS = ['key', 'queue', 'sharedLimit'] as const;
const sharedLimit = defineSharedLimit({ name: 'api' });
const queue = defineQueue({ name: 'q', shards: 3 });
const key = { of: ({ tenant }: Input) => tenant, concurrency: 10, group: 'tenants' };

interface Input {
  tenant: string;
  hold?: HoldTarget;
  after?: number;
}

async function call({ hold, after }: Input, ctx: Pick<TaskContext, 'id' | 'producer' | 'attempt'>) {
  if (hold && ctx.attempt === 1) throw new RetryError('Slow down.', { after, hold });
  return grantedAt(ctx);
}

const task = defineTask({ name: 'task', queue, key, sharedLimit, run: call });

/** The admin's calls for whatever `hold` stops. */
function controlOf({ admin }: ReturnType<typeof fleet.open>, hold: HoldTarget) {
  const ref = { queue: 'q', group: 'tenants', key: 'acme' };
  return (verb: 'get' | 'pause' | 'resume' | 'endHold') =>
    ({
      key: () => admin.keys[verb](ref),
      queue: () => admin.queues[verb]('q'),
      sharedLimit: () => admin.sharedLimits[verb]('api'),
    })[hold]() as Promise<{ heldUntil?: Date; paused: boolean }>;
}

describe.each(TARGETS)("hold: '%s'", (hold) => {
  it('lets nothing start until its time, and then all', async () => {
    const stage = fleet.open();
    const { producer, results } = stage;
    await Promise.all(range(2).map(() => fleet.worker({ tasks: [task] })));
    const placedAfter = (await stage.admin.time()).getTime();
    const first = await producer.enqueue(task, { tenant: 'acme', hold, after: 400 }, { attempts: 1 });
    await reaches(producer, first, 'failed');
    const tenants = range(9).map((n) => (hold === 'key' ? 'acme' : `t${n}`));
    const starts = await results(await Promise.all(tenants.map((tenant) => producer.enqueue(task, { tenant }))));
    expect(Math.min(...(starts as number[]))).toBeGreaterThanOrEqual(placedAfter + 400);
    expect((await controlOf(stage, hold)('get')).heldUntil).toBeUndefined();
  });

  it('gives way to a longer one, is apart from a pause, stops nothing else, and can be ended', async () => {
    const stage = fleet.open();
    const { producer } = stage;
    const control = controlOf(stage, hold);
    const turns = new Map([3_600_000, 60_000].map((after) => [after, gate()]));
    let arrived = 0;
    const gated = task.implement(async (input, ctx) => {
      arrived++;
      await turns.get(input.after ?? 0)?.opened;
      return call(input, ctx);
    });
    const elsewhere = defineTask({ name: 'elsewhere', run: () => 'ran' });
    await fleet.worker({ tasks: [gated, elsewhere] });
    const ids = await Promise.all(
      [...turns.keys()].map((after) => producer.enqueue(task, { tenant: 'acme', hold, after })),
    );
    await expect.poll(() => arrived).toBe(2);
    for (const [index, turn] of [...turns.values()].entries()) {
      turn.open();
      await reaches(producer, ids[index]!, 'retrying');
    }
    const { heldUntil } = await control('get');
    expect(heldUntil!.getTime()).toBeGreaterThan(Date.now() + 3_000_000);

    const waiting = await producer.enqueue(task, { tenant: 'acme' });
    await control('pause');
    await control('resume');
    const other = hold === 'key' ? producer.enqueue(task, { tenant: 'other' }) : producer.enqueue(elsewhere);
    await producer.result(await other);
    expect(await control('get')).toMatchObject({ heldUntil, paused: false });
    await control('pause');
    await control('endHold');
    expect(await control('get')).toMatchObject({ heldUntil: undefined, paused: true });
    expect(await producer.get(waiting)).toMatchObject({ state: 'waiting', attempts: 0 });
    await control('resume');
    await producer.result(waiting);
  });
});

describe('a hold', () => {
  it.each(TARGETS)("on a %s is skipped by a test fleet's drain, when its time comes", async (hold) => {
    const kit = await startTestFleet({ redis: fleet.redis.url, tasks: [task] });
    onTestFinished(() => kit.stop());
    await reaches(
      kit.producer,
      await kit.producer.enqueue(task, { tenant: 'acme', hold, after: 3_600_000 }),
      'retrying',
    );
    await kit.producer.enqueueMany(
      task,
      range(12).map(() => ({ tenant: 'acme' })),
    );
    await kit.drain({ advance: '59m' });
    expect(await kit.admin.queues.get('q')).toMatchObject({ counts: { waiting: 12, completed: 0 } });
    await kit.drain();
    expect(await kit.admin.queues.get('q')).toMatchObject({ counts: { completed: 13 } });
  });

  it('shows in the command and the metrics, and the command ends it', async () => {
    const { text, json } = commandOn(fleet.redis);
    const { producer } = fleet.open();
    const all = gate();
    let arrived = 0;
    const together = task.implement(async (input, ctx) => {
      if (++arrived === TARGETS.length) all.open();
      return all.opened.then(() => call(input, ctx));
    });
    await fleet.worker({ tasks: [together] });
    const ids = await producer.enqueueMany(
      task,
      TARGETS.map((hold) => ({ tenant: 'acme', hold, after: 3_600_000 })),
    );
    for (const id of ids) await reaches(producer, id, 'retrying');

    expect(await text('queue', 'list')).toContain('q (held)');
    expect(await text('key', 'list', 'q')).toMatch(/HELD UNTIL[^]*acme .*in /);
    expect(await text('limit', 'resume', 'api')).toContain('A handler holds it until');
    expect(await text('limit', 'set', 'api', '--rate-limit', '30/1m')).toMatch(/api .*30\/1m\*/);
    const { body } = await openServer(fleet.redis.options).call('GET /metrics');
    for (const line of ['queue_held{queue="q"} 1', 'limit_held{limit="api"} 1', 'starts_per_second{limit="api"} 0.5']) {
      expect(body).toContain(line);
    }
    for (const [noun = '', ...name] of [
      ['queue', 'q'],
      ['key', 'q', 'tenants', 'acme'],
      ['limit', 'api'],
    ]) {
      expect(await json(noun, 'show', ...name)).toHaveProperty('heldUntil');
      expect(await json(noun, 'end-hold', ...name)).not.toHaveProperty('heldUntil');
    }
    await producer.result(await producer.enqueue(task, { tenant: 'acme' }));
  });

  it('sends back what the worker has prefetched', async () => {
    let [started, startedAtHold] = [0, 0];
    const quick = defineTask({
      name: 'quick',
      run(n: number, ctx) {
        started++;
        if (n !== 700) return;
        startedAtHold = started;
        ctx.snooze('1h', { hold: 'queue' });
      },
    });
    const { admin, producer } = fleet.open();
    const ids = await producer.enqueueMany(quick, range(1500));
    await fleet.worker({ tasks: [quick], concurrency: 2 });
    expect(await reaches(producer, ids[700]!, 'scheduled')).toMatchObject({ attempts: 0 });
    await expect.poll(async () => (await admin.queues.get('default'))?.counts.running).toBe(0);
    // Those that Redis had granted the other slot.
    expect(started - startedAtHold).toBeLessThanOrEqual(2);
    await admin.queues.endHold('default');
    await producer.result(ids.at(-1)!);
  });

  it("comes from a batch's item and a workflow's step, and lasts a day at most", async () => {
    const slowDown = () => new RetryError('Slow down.', { after: '30d', hold: 'queue' });
    const batch = defineBatchTask({ name: 'batch', queue: 'batch', wait: 0, run: (items) => items.map(slowDown) });
    const flow = defineWorkflow({
      name: 'flow',
      queue: 'flow',
      run: (_, steps) => steps.step('call', () => Promise.reject(slowDown()), { attempts: 1 }),
    });
    const { admin, producer } = fleet.open();
    await fleet.worker({ tasks: [batch, flow] });
    await reaches(producer, await producer.enqueue(batch, 0), 'retrying');
    await reaches(producer, await producer.enqueue(flow, 0), 'failed');
    const hours = (await admin.queues.list()).map(({ heldUntil }) => (heldUntil!.getTime() - Date.now()) / 3_600_000);
    expect(hours.map(Math.round)).toEqual([24, 24]);
  });

  it('is refused without a length, or for something unknown', () => {
    expect(() => new RetryError('', { hold: 'key' })).toThrow('after must be given with hold');
    expect(() => new RetryError('', { after: 1, hold: 'tenant' as never })).toThrow("hold must be one of 'key'");
  });

  it('delays the tasks that it stops in the testing kit, which reports it', async () => {
    const starts: string[] = [];
    const child = task.implement(({ tenant, hold }, ctx) => {
      starts.push(tenant + (hold ? '!' : ''));
      return hold && starts.length === 1 ? ctx.snooze('1m', { hold }) : 0;
    });
    const inputs: Input[] = [{ tenant: 'acme', hold: 'key' }, { tenant: 'acme' }, { tenant: 'other' }];
    const flow = defineWorkflow({
      name: 'flow',
      run: (_, flow) => Promise.all(inputs.map((input, n) => flow.call(`call ${n}`, task, input))),
    });
    const { calls, elapsed } = await runTask(flow, undefined, { tasks: [child] });
    expect(starts).toEqual(['acme!', 'other', 'acme!', 'acme']);
    expect([elapsed, calls[0]?.holds]).toEqual([60_000, [{ target: 'key', duration: 60_000 }]]);
  });
});
