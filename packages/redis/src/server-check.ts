import { DroverError, settlesWithin } from '@drover/core';
import { primariesOf, type RedisClient } from './client.js';
import type { Connection } from './connection.js';
import { isRefused } from './failures.js';
import { fleetPrefix } from './format-version.js';

/** Uses what our scripts need and some servers lack: flags, the time, MessagePack, JSON and a key that it does not declare. */
const TRIAL = `#!lua flags=no-writes,allow-oom
redis.call('TIME')
redis.call('EXISTS', KEYS[1] .. 'format')
return cmsgpack and cjson and redis.REDIS_VERSION_NUM`;
const OLDEST = { major: 7, number: 0x07_00_00 };
const ABOUT_SCRIPTS = /script|lua|flag|undeclared|unknown command/i;
const ABOUT_ACL = /NOPERM|ACL failure|user executing the script/;
/** They give a version of Redis that says nothing of their scripting. */
const LOOKALIKES = { dragonfly_version: 'Dragonfly', garnet_version: 'Garnet' };

/** A primary that is down must not keep a client from the others. */
const PATIENCE_WITH_A_PRIMARY = 1000;

const passed = new WeakSet<RedisClient>();

/**
 * A command for `connection.send`. It rejects with `INCOMPATIBLE` if the server cannot run Drover's scripts, or would
 * evict its keys. It writes nothing, and asks until it has passed.
 */
export async function checkServer({ client, allowEviction }: Connection, namespace: string): Promise<void> {
  if (passed.has(client)) return;
  await checkScripts(client, namespace);
  const policy = allowEviction ? undefined : await evictionPolicy(client);
  if (!policy) return void passed.add(client);
  throw new DroverError(
    'INCOMPATIBLE',
    `This Redis has a maxmemory and the policy ${policy}, so when it is full it evicts tasks, leases or blobs without a word. ` +
      'Set maxmemory-policy to noeviction, or accept that loss with allowEviction (--allow-eviction).',
  );
}

/** The policy of any primary that evicts keys. A primary that does not say is taken not to. */
async function evictionPolicy(client: RedisClient): Promise<string | undefined> {
  let evicting: string | undefined;
  const answers = primariesOf(client).map(async (server) => {
    const info = await server.info('memory');
    if (/^maxmemory:[1-9]/m.test(info)) evicting ??= /^maxmemory_policy:((?:volatile|allkeys)-\S+)/m.exec(info)?.[1];
  });
  if (client.isCluster) await settlesWithin(Promise.allSettled(answers), PATIENCE_WITH_A_PRIMARY);
  else await Promise.all(answers).catch((error: unknown) => isRefused(error) || Promise.reject(error));
  return evicting;
}

async function checkScripts(client: RedisClient, namespace: string): Promise<void> {
  let objection = 'it lacks parts of the Lua API';
  try {
    if (Number(await client.eval(TRIAL, 1, fleetPrefix(namespace))) >= OLDEST.number) return;
  } catch (error) {
    if (!isRefused(error) || !ABOUT_SCRIPTS.test(error.message) || ABOUT_ACL.test(error.message)) throw error;
    objection = error.message.replace(/, with args beginning.*/s, '').trim();
  }
  throw new DroverError('INCOMPATIBLE', explain(await client.info('server').catch(() => ''), objection));
}

function explain(info: string, objection: string): string {
  const lookalike = Object.entries(LOOKALIKES).find(([field]) => info.includes(`${field}:`))?.[1];
  if (!lookalike && Number(/^redis_version:(\d+)/m.exec(info)?.[1]) < OLDEST.major) {
    return 'This Redis is older than 7.0. Drover needs Redis 7.0 or newer, or Valkey.';
  }
  const server = lookalike ? `This server is ${lookalike}, which` : 'This server';
  return `${server} cannot run Drover's Lua scripts (${objection}). Use Redis or Valkey, with scripts allowed.`;
}
