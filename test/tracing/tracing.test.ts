import { SpanKind, SpanStatusCode } from '@opentelemetry/api';
import { command, defineBatchTask, defineTask, local } from 'drovermq';
import { Registry } from 'prom-client';
import { beforeAll, beforeEach, expect, test } from 'vitest';
import { compiled, newPool, scratchDirectory } from '../../packages/pool/test/support.js';
import { useFleet } from '../support/fleet.js';
import { startProcess } from '../support/processes.js';
import { exporter, finishedSpans, inSpan, notify, order, setup, signUp } from './fixtures/tasks.js';

const fleet = useFleet();
const module = new URL('./fixtures/tasks.js', import.meta.url);
beforeAll(() => void setup());
beforeEach(() => exporter.reset());

/** Each span that has no child, with its ancestors. A span from another trace is no ancestor. */
function paths(spans) {
  const pathOf = (span) => {
    const parent = spans.find(({ id, trace }) => id === span.parent && trace === span.trace);
    return parent ? `${pathOf(parent)} > ${span.name}` : span.name;
  };
  const leaves = spans.filter(({ id }) => !spans.some(({ parent }) => parent === id));
  return [...new Set<string>(leaves.map(pathOf))].sort();
}

async function signUpAndOrder() {
  const producer = fleet.producer();
  const ids = await Promise.all(
    [signUp, order].map((task) => inSpan(`POST ${task.name}`, () => producer.enqueue(task))),
  );
  const [notification] = await Promise.all(ids.map((id) => producer.result(id)));
  await producer.result(notification);
}

const ORDER = 'POST order > send orders > process orders';
const SIGN_UP = 'POST sign-up > send users > process users';
const WHOLE = [
  `${ORDER} > call tell`,
  `${ORDER} > process mail > smtp`,
  `${ORDER} > step reserve > query`,
  `${ORDER} > step ship`,
  `${SIGN_UP} > insert > send mail > process mail > smtp`,
];

test('a trace goes from the enqueue through each run, step and child', async () => {
  await fleet.worker({ tasks: [signUp, notify, order] });
  await signUpAndOrder();
  expect(paths(finishedSpans())).toEqual(WHOLE);
});

test('a prepared task goes on with the trace that prepared it', async () => {
  await fleet.worker({ tasks: [notify] });
  const producer = fleet.producer();
  const { id, record } = await inSpan('POST', () => producer.prepare(notify));
  await producer.enqueuePrepared([record]);
  await producer.result(id);
  expect(paths(finishedSpans())).toEqual(['POST > send mail > process mail > smtp']);
});

test.each([
  ['local', () => local()],
  ['pushed', () => command(['env'], { directory: scratchDirectory() })],
])('the trace is the same in a pool of %s processes', async (_, launcher) => {
  const pool = newPool({ module, launchers: [launcher()] });
  await fleet.worker({ pools: [pool] });
  await signUpAndOrder();
  await inSpan('direct', () => pool.run('notify'));
  const inChild = await pool.run('spans');
  expect(inChild.map(({ name }) => name)).toContain('step reserve');
  expect(paths([...finishedSpans(), ...inChild])).toEqual([...WHOLE, 'direct > smtp']);
});

test("without an SDK of its own, a pool's process does not break the trace", async () => {
  const launchers = [compiled({ NO_SDK: '1' })];
  await fleet.worker({ pools: [newPool({ module, launchers })] });
  await signUpAndOrder();
  expect(paths(finishedSpans())).toEqual([ORDER, `${ORDER} > process mail`, `${SIGN_UP} > send mail > process mail`]);
});

test('spans follow the messaging conventions, with one for each attempt, and a snooze is no error', async () => {
  let runs = 0;
  const flaky = defineTask({
    name: 'flaky',
    queue: 'mail',
    backoff: 0,
    run(_, ctx) {
      if (++runs === 1) throw new RangeError('no luck');
      if (runs === 2) ctx.snooze(0);
    },
  });
  await fleet.worker({ tasks: [flaky] });
  const producer = fleet.producer();
  const id = await producer.enqueue(flaky, { password: 'secret' });
  await producer.result(id);

  const attributes = (operation) => ({
    'messaging.system': 'drover',
    'messaging.operation.name': operation,
    'messaging.operation.type': operation,
    'messaging.destination.name': 'mail',
    'messaging.message.id': id,
    'drover.task': 'flaky',
  });
  const named = (name) => exporter.getFinishedSpans().filter((span) => span.name === name);
  const [[send], attempts] = [named('send mail'), named('process mail')];
  expect([send.kind, send.attributes]).toEqual([SpanKind.PRODUCER, attributes('send')]);
  expect(attempts.map((span) => [span.kind, span.parentSpanContext.spanId, span.status.code, span.attributes])).toEqual(
    [
      [SpanStatusCode.ERROR, { 'drover.attempt': 1, 'error.type': 'RangeError' }],
      [SpanStatusCode.UNSET, { 'drover.attempt': 2 }],
      [SpanStatusCode.UNSET, { 'drover.attempt': 2 }],
    ].map(([status, own]) => [
      SpanKind.CONSUMER,
      send.spanContext().spanId,
      status,
      { ...attributes('process'), ...own },
    ]),
  );
  expect(attempts[0].events).toMatchObject([{ name: 'exception', attributes: { 'exception.message': 'no luck' } }]);
});

test('each task of a batch stays in its own trace, and none joins that of the worker', async () => {
  const batch = defineBatchTask({ name: 'index', size: 2, wait: '1m', run: () => {} });
  await inSpan('boot', () => fleet.worker({ tasks: [batch] }));
  const producer = fleet.producer();
  const ids = await Promise.all(['a', 'b'].map((name) => inSpan(name, () => producer.enqueue(batch))));
  await Promise.all(ids.map((id) => producer.result(id)));
  const rest = 'send default > process default';
  expect(paths(finishedSpans())).toEqual([`a > ${rest}`, `b > ${rest}`, 'boot']);
});

test('without a tracer provider, the API is never loaded and nothing is stored', async () => {
  const { url, namespace } = fleet.redis;
  const program = startProcess(new URL('./fixtures/untraced.ts', import.meta.url), [url, namespace]);
  expect(await program.exited, program.stderr).toBe(0);
  const [{ id, loaded }] = program.records();
  expect(loaded).toEqual([]);

  const stored = async (task) => JSON.stringify(await fleet.redis.client.hgetall(`${namespace}:{default}:${task}`));
  expect(await stored(id)).toMatch(/^(?!.*traceparent).*"name":"quiet"/);
  expect(await stored(await fleet.producer().enqueue('quiet', null, { queue: 'default' }))).toContain('traceparent');
});

test("a producer reports in the application's registry", async () => {
  const registry = new Registry();
  await fleet.producer({ registry }).enqueue(notify);
  expect(await registry.metrics()).toContain('drover_tasks_enqueued_total{queue="mail",task="notify"} 1');
});
