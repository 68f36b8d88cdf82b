import { DroverError } from '@drover/core';
import type { RedisClient } from './client.js';

/** The version of what Drover stores. A release reads its own and every earlier one. */
export const FORMAT_VERSION = 2;

/** The name of the key that holds it, after `fleetPrefix`. */
export const FORMAT_KEY = 'format';

/** The same for the mark that says whether the namespace is encrypted. */
export const ENCRYPTION_KEY = 'encryption';

/** A script, since it must work when Redis is full. */
const SET_IF_MISSING = `#!lua flags=allow-oom
return redis.call('SET', KEYS[1], ARGV[1], 'NX', 'GET') or ARGV[1]`;

/** What each client last read, to write back if Redis loses it. A client serves one namespace. */
const lastRead = new WeakMap<RedisClient, number>();

/** Where the keys that belong to no queue are. */
export function fleetPrefix(namespace: string): string {
  return `${namespace}:fleet:{${namespace}}:`;
}

/** Refuses a namespace that a later release has taken over. */
export function checkFormatVersion(namespace: string, format: number): void {
  if (!(format > FORMAT_VERSION)) return;
  const message = `The namespace "${namespace}" holds data in format ${format}, and this version of Drover reads up to format ${FORMAT_VERSION}. Upgrade drovermq.`;
  throw new DroverError('INCOMPATIBLE', message);
}

export function rememberFormat(client: RedisClient, format: number): void {
  if (format <= FORMAT_VERSION) lastRead.set(client, format);
}

/** The format of a namespace that has no number: the one that it had, else 1 if it holds anything, else the newest. */
export async function inferFormat(client: RedisClient, namespace: string): Promise<number> {
  return lastRead.get(client) ?? ((await holdsUnnumberedData(client, namespace)) ? 1 : FORMAT_VERSION);
}

/** Gives a namespace its number, before the first write to it. Returns the one that it has then. */
export async function establishFormat(client: RedisClient, namespace: string): Promise<number> {
  const inferred = await inferFormat(client, namespace);
  return Number(await client.eval(SET_IF_MISSING, 1, fleetPrefix(namespace) + FORMAT_KEY, inferred));
}

/** Version 0.1 writes the number only with a queue. These are the keys that it can leave without one, as it spells them. */
async function holdsUnnumberedData(client: RedisClient, namespace: string): Promise<boolean> {
  const tag = `{${namespace}}`;
  const keys = [`fleet:${tag}:queues`, `blobs:${tag}:due`, `tokens:${tag}`, 'singleton:{:all}:names'];
  return (await Promise.all(keys.map((key) => client.exists(`${namespace}:${key}`)))).includes(1);
}
