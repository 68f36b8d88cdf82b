import { decodeData } from '@drover/core';
import { Engine, findTask, readRunData } from '@drover/engine';
import { toClientSettings } from '@drover/redis';
import { createPool, defineTask, defineWorkflow, PermanentError } from 'drovermq';
import { runTask } from 'drovermq/testing';
import { describe, expect, it, onTestFinished } from 'vitest';
import { reaches, useFleet } from '../support/fleet.js';
import { bulky, countResults } from './fixtures/results.js';

const fleet = useFleet();

/** Has `between` run before each call of a reading but the first, and lists the sizes of the replies. */
async function read(id: string, between: (calls: number) => Promise<unknown>) {
  const engine = new Engine(toClientSettings(fleet.redis.options));
  onTestFinished(() => engine.close());
  const [address, run, sizes] = [(await findTask(engine, id))!, engine.run.bind(engine), [] as number[]];
  engine.run = async (...args) => {
    if (sizes.length > 0) await between(sizes.length);
    const reply = await run(...args);
    sizes.push(JSON.stringify(reply).length);
    return reply;
  };
  const { stored } = (await readRunData(engine, address))!;
  return { data: decodeData(stored!), sizes };
}

describe('producer.data', () => {
  it('gives ctx.data of a run in any state, and nothing for what is no run that has begun', async () => {
    const plain = defineTask({ name: 'plain', run() {} });
    const workflow = defineWorkflow({
      name: 'drafting',
      data: () => ({ at: new Date(0), parts: [] as Buffer[], tags: new Map<string, number>() }),
      steps: (w) => [
        w.step('draft', ({ data }) => (data.parts.push(Buffer.from('one')), data.tags.set('a', 1))),
        w.waitFor('approval'),
        w.step('date', ({ data }) => ((data.at = new Date(5)), data.tags.delete('a'))),
        w.step('fail', () => Promise.reject(new Error('No.')), { attempts: 1 }),
      ],
    });
    const producer = fleet.producer();
    const [id, other] = [await producer.enqueue(workflow), await producer.enqueue(plain)];
    expect(await producer.data(workflow, id)).toBeUndefined();
    await fleet.worker({ tasks: [workflow, plain] });
    await reaches(producer, id, 'suspended');
    const parts = [Buffer.from('one')];
    expect(await producer.data(id)).toEqual({ at: new Date(0), parts, tags: new Map([['a', 1]]) });
    await producer.signal(id, 'approval');
    await reaches(producer, id, 'failed');
    expect(await producer.data(workflow, id)).toEqual({ at: new Date(5), parts, tags: new Map() });

    for (const none of [other, producer.newId(workflow), 'no such id']) {
      expect(await producer.data(none)).toBeUndefined();
    }
    await expect(producer.data(workflow, other)).rejects.toThrow('belongs to a task named "plain", not "drafting"');
    await expect(producer.data(plain as never, other)).rejects.toThrow('workflow must be a workflow, not a task');
    await expect(producer.data(7 as never)).rejects.toThrow('id must be');
  });

  it('reads a run that was cancelled for a reason that was cut amid a character', async () => {
    const workflow = defineWorkflow({
      name: 'cut',
      data: () => ({ kept: true }),
      steps: (w) => [w.step('quit', (ctx) => ctx.cancel(`"fingerprint":"function" ${'😀'.slice(0, 1)}`))],
    });
    const producer = fleet.producer();
    await fleet.worker({ tasks: [workflow] });
    const id = await producer.enqueue(workflow);
    await reaches(producer, id, 'cancelled');
    expect(await producer.data(id)).toEqual({ kept: true });
  });

  it('names the run whose data is damaged', async () => {
    const workflow = defineWorkflow({ name: 'damaged', steps: (w) => [w.waitFor('go')] });
    const producer = fleet.producer();
    await fleet.worker({ tasks: [workflow] });
    const id = await producer.enqueue(workflow);
    await reaches(producer, id, 'suspended');
    await fleet.redis.client.hset(`${fleet.redis.namespace}:{default}:${id}`, 'j:data', '{');
    await expect(producer.data(id)).rejects.toMatchObject({ code: 'INVALID_INPUT', id });
  });

  it('is in the report of runTask', async () => {
    const workflow = defineWorkflow({
      name: 'drafting',
      data: () => ({ parts: [] as Date[] }),
      steps: (w) => [w.step('draft', ({ data }) => data.parts.push(new Date(5))), w.waitFor('approval')],
    });
    expect(await runTask(workflow)).toMatchObject({ state: 'suspended', data: { parts: [new Date(5)] } });
    expect((await runTask(defineTask({ name: 'plain', run: () => 1 }))).data).toBeUndefined();
  });
});

describe('data that takes several calls to read', { timeout: 60_000 }, () => {
  const PART = 300_000;
  /** Each signal makes one change. A snapshot is taken at every fourteenth. */
  const ledger = defineWorkflow({
    name: 'ledger',
    data: () => ({ ballast: 'x'.repeat(13 * PART), part: '', counts: [] as number[] }),
    steps: (w) => [
      w.loop('for ever', () => true, [
        w.waitFor('go', {
          onSignal({ data }) {
            data.part = String(data.counts.length).padEnd(PART);
            data.counts.push(data.counts.length);
          },
        }),
      ]),
    ],
  });

  async function startLedger(changes: number) {
    const producer = fleet.producer();
    await fleet.worker({ tasks: [ledger] });
    const id = await producer.enqueue(ledger);
    let made = 0;
    async function change(count: number) {
      for (const end = made + count; made < end; made++) await producer.signal(id, 'go');
      await expect
        .poll(() => producer.get(id))
        .toMatchObject({ state: 'suspended', position: [expect.stringContaining(`[${made}]`)] });
    }
    await change(changes);
    return { id, change };
  }

  function expectWhole(data: unknown, least: number) {
    const { part, counts } = data as { part: string; counts: number[] };
    expect(counts.length).toBeGreaterThanOrEqual(least);
    expect([Number(part), counts]).toEqual([counts.length - 1, [...counts.keys()]]);
  }

  it('comes a megabyte at a time, but for the snapshot', async () => {
    const { data, sizes } = await read((await startLedger(12)).id, async () => {});
    expectWhole(data, 12);
    expect(sizes.length).toBeGreaterThan(3);
    expect(Math.max(...sizes.slice(1))).toBeLessThan(2 ** 20 + 2 * PART);
  });

  it.each([
    [1, 1],
    [3, 1],
    [3, 2],
    [12, 1],
    [12, 2],
    [15, 3],
  ])('is that of one moment if the run makes %i changes after call %i', async (changes, when) => {
    const { id, change } = await startLedger(12);
    const { data, sizes } = await read(id, async (calls) => calls === when && change(changes));
    expectWhole(data, 12);
    expect(sizes.length).toBeGreaterThan(when);
  });

  it('is read to an end though the run takes a snapshot between any two calls', async () => {
    const { id, change } = await startLedger(12);
    const { data, sizes } = await read(id, () => change(14));
    expectWhole(data, 12);
    expect(sizes.length).toBeLessThan(6);
  });
});

describe('the data of a function', { timeout: 60_000 }, () => {
  const child = defineTask({ name: 'child', run: () => new Set([1n]) });
  const article = defineWorkflow({
    name: 'article',
    async run(_: unknown, flow) {
      await flow.step('write', () => ({ at: new Date(5), text: 'two\nlines' }));
      await flow.sleep('rest', 1);
      await flow.step('__proto__', () => ({ polluted: true }));
      await flow.step('caught', () => Promise.reject(new PermanentError('No.'))).catch(() => {});
      await flow.step('quiet', () => {});
      await flow.call('a call*', child, undefined);
      await flow.waitFor('approval');
      throw new Error('It fails at the end.');
    },
  });
  const SO_FAR = [
    ['write', { at: new Date(5), text: 'two\nlines' }],
    ['__proto__', { polluted: true }],
    ['quiet', undefined],
    ['a call*', new Set([1n])],
  ];

  it('has the results of its steps, calls and waits, in order and under any name', async () => {
    const producer = fleet.producer();
    await fleet.worker({ tasks: [article, child] });
    const id = await producer.enqueue(article, undefined);
    await expect.poll(async () => (await producer.get(id))?.waitingFor).toMatchObject([{ signal: 'approval' }]);
    const data = (await producer.data(article, id))!;
    expect(Object.entries(data)).toEqual(SO_FAR);
    expect(Object.getPrototypeOf(data)).toBe(Object.prototype);

    await producer.signal(id, 'approval', Buffer.from('yes'));
    await reaches(producer, id, 'failed');
    expect(Object.entries((await producer.data(id))!)).toEqual([...SO_FAR, ['approval', Buffer.from('yes')]]);
  });

  it('is the same in runTask', async () => {
    const { data } = await runTask(article, undefined, { tasks: [child] });
    expect(Object.entries(data as object)).toEqual(SO_FAR);
  });

  it("is read in calls of about a megabyte, also from a pool's process", async () => {
    const producer = fleet.producer();
    const module = new URL('./fixtures/results.ts', import.meta.url);
    await fleet.worker({ pools: [createPool({ name: 'results', module, size: 1 })] });
    const id = await producer.enqueue(bulky, { steps: 200, size: 100_000 });
    await producer.signal(id, 'go');
    await producer.result(id);
    const { data, sizes } = await read(id, async () => {});
    expect(Object.keys(data as object)).toHaveLength(401);
    expect(Math.max(...sizes)).toBeLessThan(2 * 2 ** 20);
    expect(await producer.result(await producer.enqueue(countResults, id))).toBe(401);
  });

  it('has no gap if steps settle during the reading', async () => {
    const producer = fleet.producer();
    await fleet.worker({ tasks: [bulky] });
    const id = await producer.enqueue(bulky, { steps: 300, size: 10_000 });
    await reaches(producer, id, 'suspended');
    const goOn = () => producer.signal(id, 'go').then(() => producer.result(id));
    const names = Object.keys((await read(id, async (calls) => calls === 1 && goOn())).data as object);
    expect(names.length).toBeGreaterThan(301);
    expect(names).toEqual(Object.keys((await producer.data(id))!).slice(0, names.length));
  });
});
