import { decodeData } from '@drover/core';
import { Engine, findTask, readRunData } from '@drover/engine';
import { toClientSettings } from '@drover/redis';
import { defineTask, defineWorkflow } from 'drovermq';
import { runTask } from 'drovermq/testing';
import { describe, expect, it, onTestFinished } from 'vitest';
import { reaches, useFleet } from '../support/fleet.js';

const fleet = useFleet();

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
