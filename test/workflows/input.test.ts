import { randomUUID } from 'node:crypto';
import { createAdmin, createPool, defineTask, defineWorkflow, PermanentError, type Middleware } from 'drovermq';
import { runTask } from 'drovermq/testing';
import { expect, onTestFinished, test } from 'vitest';
import { z } from 'zod';
import { reaches, useFleet } from '../support/fleet.js';
import { defaulted } from './fixtures/orders.js';

const fleet = useFleet();

test(
  'a default is drawn once, on a worker, in a pool and in the testing kit, and a retry keeps it',
  { timeout: 60_000 },
  async () => {
    const { logs } = await runTask(defaulted, {});
    expect(logs).toEqual([logs[0], logs[0]]);

    const [producer, admin] = [fleet.producer(), createAdmin(fleet.redis.options)];
    onTestFinished(() => admin.close());
    const worker = await fleet.worker({ tasks: [defaulted] });
    const id = await producer.enqueue(defaulted, {});
    await reaches(producer, id, 'failed');
    await worker.stop();
    const module = new URL('fixtures/orders.ts', import.meta.url);
    await fleet.worker({ pools: [createPool({ name: 'orders', module, size: 1, logger: false })] });
    await admin.tasks.retry(id);
    const ended = await reaches(producer, id, 'failed');
    expect(ended.logs).toEqual(Array(4).fill(ended.logs[0]));
  },
);

test.each([[{ at: new Date(1) }], [null], [undefined]])('the input %j is checked once', async (input) => {
  let isValid = true;
  const seen: unknown[] = [];
  const flow = defineWorkflow({
    name: 'flow',
    input: z.unknown().refine(() => isValid),
    steps: (w) => [
      w.step('a', () => (isValid = false)),
      w.sleep('nap', '1d'),
      w.step('b', (ctx) => seen.push(ctx.input)),
    ],
  });
  expect((await runTask(flow, input)).state).toBe('completed');
  expect(seen).toEqual([input]);
});

test('instances that a schema makes are there at every wake, beside the first values of the rest', async () => {
  class Payment {
    readonly id = randomUUID();
    readonly #amount: number;
    constructor(amount: number) {
      this.#amount = amount;
    }
    describe = () => `${this.id} ${this.#amount}`;
  }
  const flow = defineWorkflow({
    name: 'flow',
    input: z.object({
      id: z.string().default(() => randomUUID()),
      hooks: z.array(z.string().transform((text) => new URL(text))),
      payment: z.number().transform((amount) => new Payment(amount)),
    }),
    steps: (w) => {
      const tell = (name: string) =>
        w.step(name, ({ input, log }) => log(`${input.id} ${input.hooks[0]!.host} ${input.payment.describe()}`));
      return [tell('a'), w.sleep('nap', '1d'), tell('b')];
    },
  });
  const { logs } = await runTask(flow, { hooks: ['http://localhost/a'], payment: 5 });
  expect(logs).toEqual([expect.stringMatching(/ localhost \S+ 5$/), logs[0]]);
});

test('a URL that a schema makes is kept, so that its rules are not asked again', async () => {
  let isValid = true;
  const flow = defineWorkflow({
    name: 'flow',
    input: z.object({ hook: z.string().transform((text) => new URL(text)), note: z.string() }).refine(() => isValid),
    steps: (w) => {
      const tell = (name: string) =>
        w.step(name, async ({ input, log }) => {
          isValid = false;
          input.hook.searchParams.append('from', name);
          await log(`${input.hook.href} ${input.note}`);
        });
      return [tell('a'), tell('b'), w.sleep('nap', '1d'), tell('c')];
    },
  });
  const { logs } = await runTask(flow, { hook: 'http://localhost/', note: 'x=y' });
  expect(logs).toEqual(['a', 'b', 'c'].map((name) => `http://localhost/?from=${name} x=y`));
});

test('a wake does not put back the state of an object that a schema only looks up', async () => {
  const client = new (class {
    token = 'old';
  })();
  const flow = defineWorkflow({
    name: 'flow',
    input: z.object({ client: z.string().transform(() => client) }),
    steps: (w) => [
      w.step('renew', () => (client.token = 'new')),
      w.sleep('nap', '1d'),
      w.step('use', ({ input, log }) => log(input.client.token)),
    ],
  });
  expect((await runTask(flow, { client: 'bank' })).logs).toEqual(['new']);
});

test.each([3, 3000])(
  'nothing that a node does to its input of %i lines, meta or key reaches another',
  async (length) => {
    const original = () => ({
      lines: Array.from({ length }, (_, sku) => ({ sku })),
      more: { at: new Date(1), bytes: Buffer.from('a'), tags: new Set([{ a: 1 }]), map: new Map([['k', [1]]]) },
    });
    type Input = ReturnType<typeof original>;
    const seen: unknown[] = [];
    function spoil({ input, meta, currentKey }: { input: Input; meta: object; currentKey?: unknown }) {
      seen.push(structuredClone({ input, meta, currentKey }));
      input.lines.shift();
      input.lines[0]!.sku = -1;
      expect(input.lines).toHaveLength(length - 1);
      input.more.at.setTime(0);
      input.more.bytes.fill(0);
      for (const tag of input.more.tags) tag.a = 2;
      input.more.map.get('k')!.pop();
      Object.assign(meta, { user: 'mallory' });
      Object.assign(currentKey ?? {}, { key: 2 });
      return true;
    }
    const flow = defineWorkflow({
      name: 'flow',
      data: (input: Input) => (input.lines.pop(), {}),
      steps: (w) => [
        w.iterate(
          'one',
          () => new Map([[{ key: 1 }, 1]]),
          (w) => [
            w.condition('test', spoil, {}),
            w.step('step', (ctx) => spoil(ctx) && Promise.reject(new Error('no')), {
              attempts: 2,
              backoff: 0,
              undo: spoil,
            }),
          ],
        ),
      ],
    });
    const { error } = await runTask(flow, original(), { meta: { user: 'ada' } });
    expect(error?.message).toBe('no');
    expect(seen).toEqual(
      Array(4).fill(structuredClone({ input: original(), meta: { user: 'ada' }, currentKey: { key: 1 } })),
    );
  },
);

test('a run whose journal has no input yet takes it at its next wake, or needs attention', async () => {
  let isValid = true;
  const flow = defineWorkflow({
    name: 'flow',
    input: z
      .number()
      .refine(() => isValid)
      .transform((count) => count + 1),
    steps: (w) => [
      w.step('charge', () => {}, { undo() {} }),
      w.waitFor('go'),
      w.step('end', (ctx) => (ctx.data.count = ctx.input)),
    ],
  });
  await fleet.worker({ tasks: [flow] });
  const producer = fleet.producer();
  const [early = '', late = ''] = await producer.enqueueMany(flow, [1, 1]);
  for (const id of [early, late]) {
    await reaches(producer, id, 'suspended');
    expect(await fleet.redis.client.hdel(`${fleet.redis.namespace}:{default}:${id}`, 'j:input')).toBe(1);
  }
  await producer.signal(early, 'go');
  expect(await producer.result(early)).toEqual({ count: 2 });
  isValid = false;
  await producer.signal(late, 'go');
  expect(await reaches(producer, late, 'failed')).toMatchObject({
    error: { code: 'INVALID_INPUT' },
    needsAttention: true,
  });
});

test('a plain task gets a transform once when middleware calls it twice, and its meta anew at each attempt', async () => {
  const task = defineTask({
    name: 'task',
    attempts: 2,
    input: z.number().transform((count) => count + 1),
    run(count, { meta, log, attempt }) {
      void log(`${count} ${String(meta.seenIn)}`);
      meta.seenIn = attempt;
      throw attempt === 1 ? new Error('again') : new PermanentError('enough');
    },
  });
  const twice: Middleware = (_, next) => next().catch(next);
  const { logs } = await runTask(task, 1, { middleware: [twice], meta: {} });
  expect(logs).toEqual(['2 undefined', '2 1', '2 undefined', '2 2']);
});
