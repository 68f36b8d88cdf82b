import { expect, test } from 'vitest';
import { useRedis } from '../support/redis.js';
import { openFleet } from './fleet.js';
import { openServer } from './http.js';

const redis = useRedis();

test('every route refuses a parameter or a body that it does not know', async () => {
  const { call } = openServer(redis.options);
  const { paths } = (await call('GET /openapi.json')).body;
  for (const [template, item] of Object.entries<object>(paths)) {
    for (const method of Object.keys(item)) {
      const line = `${method.toUpperCase()} ${template.replace(/\{\w+\}/g, 'x')}`;
      expect((await call(`${line}?surprise=1`)).body.error.message, line).toMatch(/query.*surprise/);
      if (line === 'POST /api/v1/blobs') continue;
      const withQuery = /\/key(\/|$)/.test(line) ? `${line}?group=g&key=k` : line;
      for (const body of ['{"surprise":1}', 'surprise=1', '[]', 'null']) {
        const sent = method === 'get' ? { headers: { 'content-length': String(body.length) } } : { body };
        const { status, body: answer } = await call(withQuery, sent);
        expect([status, answer.error.message], `${line} ${body}`).toEqual([400, expect.stringContaining('body')]);
      }
    }
  }
  expect(await redis.keys()).toEqual([]);
  await call('POST queues', { body: { name: 'mail' } });
  expect((await call('POST queues/mail/pause', { body: {} })).status).toBe(204);
});

test('a number is kept as it was written, or refused', async () => {
  const { admin } = openFleet(redis.options);
  const { call } = openServer(redis.options);
  const enqueue = (numeral: string) => call('POST tasks', { body: `{"task":"t","queue":"q","input":${numeral}}` });
  for (const numeral of [
    '9007199254740993.0',
    '-9.007199254740993e15',
    '90071992547409930E-1',
    '900719925.4740993e7',
    '72057594037927936.0',
    '9007199254740990.6',
    '1.00000000000000000001',
    '1e-400',
  ]) {
    expect((await enqueue(numeral)).status, numeral).toBe(400);
    expect((await call(`GET tasks?input={"id":${numeral}}`)).status, numeral).toBe(400);
  }
  for (const numeral of [
    '9007199254740991.0',
    '6.022e23',
    '1e16',
    '0.10000000000000001',
    '0.0000000000000000',
    '5e-324',
  ]) {
    expect((await admin.tasks.get((await enqueue(numeral)).body.id))?.input, numeral).toBe(Number(numeral));
  }
});
