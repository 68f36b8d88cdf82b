import { constants } from 'node:os';
import { defineTask } from 'drovermq';
import { expect, test } from 'vitest';
import { errorPattern } from '../../packages/admin/src/failures/error-pattern.js';
import { shapeOf } from '../../packages/admin/src/failures/placeholders.js';
import { findFamilies } from '../../packages/admin/src/failures/varying-part.js';
import { useRedis } from '../support/redis.js';
import { idsOf, listAll, openFleet } from './fleet.js';
import { openServer } from './http.js';

const redis = useRedis();
const patternOf = (message: string) => errorPattern({ name: 'Error', message });
const shapesOf = (messages: string[]) => [...new Set(messages.map((message) => shapeOf(patternOf(message))))];

test.each([
  ['Status 503', 'Status 429', 'Status 400'],
  ['Request failed with status code 503', 'Request failed with status code 500'],
  ['HTTP 502', 'HTTP 504', 'HTTP/1.1 502', 'HTTP/1.1 504', 'HTTP error! status: 500', 'HTTP error! status: 501'],
  ['Stripe responded with 402', 'Stripe responded with 429', 'Got 500 from it', 'Got 502 from it'],
  ['503', '429', '550 5.1.1 refused', '451 4.7.1 refused', 'Request failed (503)', 'Request failed (429)'],
  ['GET https://a.example/1 503', 'GET https://a.example/1 404', 'GET https://b.example/1 503'],
  ['Exited with code 1', 'Exited with code 137', 'Error 1062', 'Error 1213', 'SQLSTATE 40P01', 'SQLSTATE 23505'],
  [
    '{"status":503}',
    '{"status":429}',
    '{"code":"expired"}',
    '{"code":"declined"}',
    'status=500',
    'statusCode: 502',
    'statusCode: 503',
  ],
  ["Cannot read properties of undefined (reading 'id')", "Cannot read properties of undefined (reading 'name')"],
  ['violates constraint "users_email_key"', 'violates constraint "users_name_key"'],
  ["It can't be sent, so it won't be", "It can't be read, so it won't be"],
  ['Stripe 503', 'Stripe 429', 'Could not fetch user 7: 503', 'Could not fetch user 7: 429'],
  ['Could not send (503)', 'Could not send (429)', 'GET /users/7 503', 'GET /users/7 429', 'HTTP_503', 'HTTP_429'],
  ['550 5.1.1 Refused', '550 5.7.1 Refused', 'ffmpeg exited with 1', 'ffmpeg exited with 137', 'P2002', 'P2025'],
  ['Twilio error: 21211', 'Twilio error: 21610', 'Error code: 0x80070005', 'Error code: 0x80070002'],
  ['{"message":"Invalid API key"}', '{"message":"Rate limit exceeded"}', 'err=timeout', 'err=refused'],
  ['Socket "ECONNRESET"', 'Socket "ETIMEDOUT"', 'decline_code=stolen_card', 'decline_code=expired_card'],
  [`${'Long '.repeat(300)}status 503`, `${'Long '.repeat(300)}status 429`],
  ['getUserById is not a function', 'setUserById is not a function'],
])('%s is told from its like', (...messages) => {
  expect(shapesOf(messages)).toHaveLength(messages.length);
});

test.each([
  [
    'Order <n> not found',
    'Order 7 not found',
    'Order 404 not found',
    'Order #503 not found',
    'Order ORD-7-A not found',
  ],
  ['Status 503 for order <n>', 'Status 503 for order 429', 'Status 503 for order 12'],
  [
    'No mailbox <address>.',
    'No mailbox ada@example.com.',
    "No mailbox o'neil+x@mail.example.org.",
    'No mailbox åsa@exempel.se.',
  ],
  [
    'Refused by <address>',
    'Refused by 10.0.0.1:80',
    'Refused by ::1:5432',
    'Refused by [fe80::a]:80',
    'Refused by 2001:db8:0:a:b:c:d:e',
  ],
  ['getaddrinfo ENOTFOUND <address>', 'getaddrinfo ENOTFOUND a.example', 'getaddrinfo ENOTFOUND db'],
  [
    'GET https://a.example/<path> failed',
    'GET https://u:p@a.example/users/ada?x=y failed',
    'GET https://a.example/ failed',
  ],
  ['No user <value>', 'No user "ada"', "No user 'Grace O'Neil'", 'No user “Bo”', 'No user ""'],
  ['No file <path>', 'No file /tmp/ada/a.png', 'No file C:\\bo\\b.txt'],
  [
    'Expired at <time>',
    'Expired at 2030-01-31T08:00:00.000Z',
    `Expired at ${new Date(0).toString()}`,
    `Expired at ${new Date(1e12).toUTCString()}`,
    'Expired at 9:05 PM',
  ],
  [
    'No <id>',
    'No 6f1c0a52-93d4-8b7e-a1c4-900037a8eec1',
    'No cus_NffrFeUfNVyHib',
    'No deadbeef',
    'No 12345678',
    'No V1St-GXR8_Z5j',
  ],
  ['Missing <n>', 'Missing 1', 'Missing 1, 2, 3', 'Missing -1,200.50', 'Missing $5'],
  ['Error: <n> is unknown', 'Error: 12345 is unknown', 'Error: 404 is unknown'],
  ['Invalid zip code <n>', 'Invalid zip code 90210', 'Invalid zip code 10001'],
  ['<n> rows were refused', '412 rows were refused', '7 rows were refused'],
  ['No way to <address>', 'No way to 12 Elm Street, Leeds', 'No way to 7 North Oak Rd, San Jose, CA'],
  ['Could not read <path>', 'Could not read ada.csv', 'Could not read uploads/bo/photo.png'],
  ['{"message":"No order <n>"}', '{"message":"No order 7"}', '{"message":"No order 12"}'],
  ['Key (email)=<value> exists', 'Key (email)=(ada) exists', 'Key (email)=(bo) exists'],
])('%s is one pattern', (pattern, ...messages) => {
  expect(patternOf(messages[0]!)).toBe(`Error: ${pattern}`);
  expect(shapesOf(messages)).toEqual([shapeOf(`Error: ${pattern}`)]);
});

test('a word in capitals may be a name, but no system code is', () => {
  const names = ['EMEA', 'EURO', ...Array.from({ length: 20 }, (_, n) => `AP${String.fromCharCode(65 + n)}`)];
  const all = [...names, ...Object.keys(constants.errno)].map((word) => ({
    word,
    pattern: `Error: no route to ${word}`,
    count: 1,
  }));
  const families = findFamilies(all, () => '');
  expect(families.map(({ members }) => members.map(({ word }) => word))).toEqual([names]);
});

test('causes and codes part groups and can be searched, and a change takes exactly its group', async () => {
  const { admin, producer, work, counts } = openFleet(redis.options);
  const download = defineTask({
    name: 'download',
    attempts: 1,
    backoff: '1h',
    run([code, host]: [string, number]) {
      const inner = Object.assign(new Error(`connect to 10.0.0.${host}`), { code });
      throw new TypeError('fetch failed', { cause: new AggregateError([inner], 'all failed') });
    },
  });
  await work({ tasks: [download] });
  await producer.enqueueMany(
    download,
    [1, 2, 3].map((host): [string, number] => ['ECONNREFUSED', host]),
  );
  const other = await producer.enqueue(download, ['ETIMEDOUT', 4]);
  const retrying = await producer.enqueue(download, ['ECONNREFUSED', 5], { attempts: 2 });
  await expect.poll(() => counts('default')).toMatchObject({ failed: 4, retrying: 1 });

  const { groups } = await admin.tasks.failures();
  const pattern =
    'TypeError: fetch failed, caused by AggregateError: all failed (Error [ECONNREFUSED]: connect to <address>)';
  expect(groups).toMatchObject([{ count: 3, pattern }, { count: 1 }]);
  for (const error of ['etimedout', '10.0.0.4']) expect(idsOf(await listAll(admin, { error }))).toEqual([other]);
  const { body } = await openServer(redis.options).call(`GET tasks/${retrying}`);
  expect(body.history[0].error.cause.errors).toMatchObject([{ code: 'ECONNREFUSED' }]);

  await admin.tasks.bulk('delete', { failure: groups[0]?.id });
  expect(idsOf(await listAll(admin, {}))).toEqual([retrying, other]);
});

test('a word that differs in many failures is one group, and takes no reason or status with it', async () => {
  const { admin, producer, work, counts } = openFleet(redis.options);
  const send = defineTask({ name: 'send', attempts: 1, run: (message: string) => Promise.reject(new Error(message)) });
  const names = Array.from({ length: 25 }, (_, index) => `ad${String.fromCharCode(97 + index)}`);
  const messages = [
    ...names.flatMap((name) => [
      `No user ${name}`,
      `Customer Ann M${name} has no card`,
      `POST https://${name}.example/hook gave 503`,
      `POST https://${name}.example/hook gave 429`,
      `Upload failed: ${name}.heic`,
      `Upload failed: ${name}.png`,
    ]),
    ...[400, 401, 402, 403, 404, 405, 406, 407, 408, 409].flatMap((n) =>
      [n, n + 300, n + 600].map((id) => `No order: ${id}`),
    ),
    ...['timeout', 'fraud', '503'].map((reason) => `Upload failed: ${reason}`),
    ...names.map((_, index) => `Status ${400 + index}`),
  ];
  await work({ tasks: [send], concurrency: 50 });
  await producer.enqueueMany(send, messages);
  await expect.poll(() => counts('default')).toMatchObject({ failed: messages.length });

  const { groups } = await admin.tasks.failures();
  const large = groups.filter(({ count }) => count > 1);
  expect(Object.fromEntries(large.map(({ pattern, count }) => [pattern, count]))).toEqual({
    'Error: No user <value>': 25,
    'Error: Customer <value> has no card': 25,
    'Error: POST <value> gave 503': 25,
    'Error: POST <value> gave 429': 25,
    'Error: Upload failed: <value>': 50,
    'Error: No order: <n>': 30,
  });
  for (const { id, count } of large) {
    expect(await admin.tasks.bulk('delete', { failure: id })).toMatchObject({ changed: count });
  }
  expect(await admin.tasks.count()).toBe(28);
});
