import { randomUUID } from 'node:crypto';
import { renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { inspect } from 'node:util';
import { deferred, pause } from '@drover/core';
import { createWorker, defineTask } from 'drovermq';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { scratchDirectory } from '../../packages/pool/test/support.js';
import { startProcess } from '../support/processes.js';
import { startProxy } from '../support/proxy.js';
import { clientsOf } from '../topologies/clients.js';
import { startCluster } from '../topologies/cluster.js';
import { startServer, type Server } from '../topologies/deployment.js';
import { expectEveryConnectionToWork } from '../topologies/every-connection.js';
import { startSentinel } from '../topologies/sentinel.js';
import { credentialsIn } from './token-file.js';

const echo = defineTask({ name: 'echo', run: (text: string) => text });

/** Only the latest token signs in. As on AWS and Google Cloud, a connection outlives its token. */
async function startIssuer(servers: Server[]) {
  const file = join(scratchDirectory(), 'token');
  const tell = (...words: string[]) =>
    Promise.all(servers.map(({ client }) => client.call(words[0]!, ...words.slice(1))));
  const issuer = {
    credentials: credentialsIn(file),
    /** The old token is good for a moment longer, so that one which is on its way is not turned down. */
    async renew() {
      const token = `secret-${randomUUID()}`;
      await tell('ACL', 'SETUSER', 'app', 'on', `>${token}`, '~*', '&*', '+@all');
      writeFileSync(`${file}.next`, token);
      renameSync(`${file}.next`, file);
      await tell('ACL', 'SETUSER', 'app', 'resetpass', `>${token}`);
    },
    /** As Azure does when a token expires. */
    endConnections: () => tell('CLIENT', 'KILL', 'USER', 'app'),
    listClients: async () => (await tell('CLIENT', 'LIST')).join(''),
  };
  await tell('ACL', 'SETUSER', 'default', 'resetkeys', 'resetchannels');
  await issuer.renew();
  return issuer;
}

type Step = (issuer: Awaited<ReturnType<typeof startIssuer>>) => Promise<unknown>;
const nothing: Step = async () => {};
const expire: Step = (issuer) => issuer.renew();
const expireAndEnd: Step = (issuer) => issuer.renew().then(issuer.endConnections);

async function startSingle() {
  const server = await startServer();
  return { servers: [server], place: { url: server.url }, close: () => server.close() };
}

async function startMany() {
  const { servers, redis, close } = await startCluster({ withReplicas: false });
  return { servers, place: redis, close };
}

describe.each([
  ['one server', startSingle],
  ['a cluster', startMany],
])('on %s, tokens that expire', (_, start) => {
  let host: Awaited<ReturnType<typeof start>>;
  beforeAll(async () => void (host = await start()));
  afterAll(() => host.close());

  test('serve every connection', async () => {
    const { credentials, listClients } = await startIssuer(host.servers);
    await expectEveryConnectionToWork({ ...host.place, credentials }, listClients);
  });

  test('are asked for again at each reconnect', async () => {
    const issuer = await startIssuer(host.servers);
    const clients = clientsOf({ ...host.place, credentials: issuer.credentials });
    await clients.worker({ tasks: [echo] });
    const producer = clients.producer();
    for (const round of ['first', 'second', 'third']) {
      expect(await producer.result(await producer.enqueue(echo, round))).toBe(round);
      await issuer.renew();
      await issuer.endConnections();
    }
  });

  /** Starts a worker whose task blocks for longer than its lease, and a second that would rescue it. */
  async function blockBetween(before: Step, during: Step) {
    const issuer = await startIssuer(host.servers);
    const clients = clientsOf({ ...host.place, credentials: issuer.credentials });
    const { redis, namespace } = clients.options;
    // The shortest lease at which a guard without credentials would connect only once it is needed.
    const orders = JSON.stringify({ redis, namespace, lease: 5000, blockFor: 8000 });
    const blocker = startProcess(new URL('../topologies/fixtures/blocker.ts', import.meta.url), [orders]);
    await blocker.printed('started');
    for (const sign of [/cmd=bzpopmin/, / sub=[1-9] /]) await expect.poll(issuer.listClients).toMatch(sign);
    // The guard has nothing to say yet, so its last command is the one that checks a new connection.
    for (const { client } of host.servers) {
      await expect.poll(() => client.client('LIST')).toMatch(/cmd=(cluster\|)?info user=app/);
    }
    await before(issuer);

    const block = defineTask({ name: 'block', queue: 'blocking', run: () => 'rescued' });
    const producer = clients.producer();
    const id = await producer.enqueue(block);
    await blocker.printed('blocking');
    await during(issuer);
    await clients.worker({ tasks: [block], lease: 400 });
    return { blocker, result: await producer.result(id) };
  }

  test.each<[string, Step, Step]>([
    ['its token expires during a block', nothing, expire],
    ['its token expired, and its connections were ended, before a block', expireAndEnd, nothing],
    ['its connections are ended during a block', expireAndEnd, (issuer) => issuer.endConnections()],
  ])('let the lease guard renew when %s', async (_, before, during) => {
    expect((await blockBetween(before, during)).result).toBe('blocked');
  });

  test('cannot be renewed for the guard during a block, and the worker says why it lost the lease', async () => {
    const { blocker, result } = await blockBetween(nothing, expireAndEnd);
    expect(result).toBe('rescued');
    await blocker.printed(/could not renew leases while the event loop was blocked.*WRONGPASS/);
  });

  test.concurrent.for([
    ['throws', () => Promise.reject(new Error('No role is attached')), 'credentials() failed: No role is attached'],
    ['returns the bare token', () => 'secret-token', 'credentials() failed: it must return { username, password }'],
    ['returns an expired token', () => ({ username: 'app', password: 'secret-token' }), 'WRONGPASS'],
  ] as const)(
    'a function that %s is named as the cause, and no secret is shown',
    async ([, credentials, cause], { expect }) => {
      const lines: unknown[] = [];
      const keep = (...line: unknown[]) => void lines.push(line);
      const logger = { debug: keep, info: keep, warn: keep, error: keep };
      const worker = createWorker({
        redis: { ...host.place, credentials: credentials as never },
        logger,
        tasks: [echo],
      });
      const error = await worker.start().catch((failure) => failure);
      await worker.stop();
      expect(error.message).toMatch(/^Could not connect/);
      expect(error.message).toContain(cause);
      expect(inspect([lines, error], { depth: null })).not.toContain('secret-');
    },
  );

  test('a function that fails for a while, or is slow, only delays', async () => {
    const issuer = await startIssuer(host.servers);
    let calls = 0;
    const credentials = () =>
      ++calls < 3 ? Promise.reject(new Error('Throttled')) : pause(1200).then(issuer.credentials);
    await expect(
      clientsOf({ ...host.place, credentials })
        .producer()
        .enqueue(echo, 'late'),
    ).resolves.toBeTypeOf('string');
    expect(calls, 'a slow answer serves the connects that follow it').toBeLessThan(5);
  });
});

describe('on one server', () => {
  async function stage() {
    const host = await startSingle();
    onTestFinished(() => host.close());
    return { server: host.servers[0]!, issuer: await startIssuer(host.servers) };
  }

  test('a connection that is left open but signed out is replaced, and the call goes through', async () => {
    const { server, issuer } = await stage();
    const proxy = await startProxy(server.port);
    onTestFinished(() => proxy.close());
    const producer = clientsOf({ url: proxy.url, credentials: issuer.credentials }).producer();
    await producer.enqueue(echo, 'before');
    await server.client.call('ACL', 'SETUSER', 'default', 'off');
    await issuer.renew();
    // RESET signs the connection out. Its own reply is kept from the client.
    const once = ['*1\r\n$5\r\nRESET\r\n'];
    proxy.rewrite({ request: (text) => (once.pop() ?? '') + text, reply: (text) => text.replace('+RESET\r\n', '') });

    await producer.enqueue(echo, 'after');
    expect(await server.client.info('errorstats')).toContain('errorstat_NOAUTH');
  });

  test('they work behind Sentinel', async () => {
    const { server, issuer } = await stage();
    const sentinel = await startSentinel(server.port);
    onTestFinished(() => sentinel.close());
    const redis = {
      sentinels: [{ host: '127.0.0.1', port: sentinel.port }],
      name: 'tasks',
      credentials: issuer.credentials,
    };
    const producer = clientsOf(redis).producer();
    await producer.enqueue(echo, 'before');
    await expireAndEnd(issuer);
    await producer.enqueue(echo, 'after');
    expect(await issuer.listClients()).toContain('user=app');
  });

  test("the URL's user name applies when the function gives none", async () => {
    const { server, issuer } = await stage();
    const credentials = async () => ({ password: (await issuer.credentials()).password });
    await clientsOf({ url: `redis://app@127.0.0.1:${server.port}`, credentials })
      .producer()
      .enqueue(echo, 'hello');
    expect(await issuer.listClients()).toContain('user=app');
  });

  test('a function that has not answered is named, and a client that is closed meanwhile never connects', async () => {
    const { server, issuer } = await stage();
    const answer = deferred<{ username: string; password: string }>();
    const producer = clientsOf({ url: server.url, credentials: () => answer.promise }).producer({ timeout: 200 });
    await expect(producer.enqueue(echo, 'never')).rejects.toThrow('credentials() has not answered');
    await producer.close();
    answer.resolve(await issuer.credentials());

    await clientsOf({ url: server.url, credentials: issuer.credentials }).producer().enqueue(echo, 'witness');
    expect((await issuer.listClients()).match(/user=app/g)).toHaveLength(1);
  });
});
