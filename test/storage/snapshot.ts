import type { Redis } from 'ioredis';

/** The commands that write a set of keys again. Unlike DUMP, they read well and load into any server. */
export type StoredKeys = [command: string, key: string, ...args: string[]][];

const text = (bytes: Buffer) => bytes.toString('latin1');

export async function dumpKeys(client: Redis): Promise<StoredKeys> {
  const commands: StoredKeys = [];
  for (const key of (await client.keys('*')).sort()) {
    const read = async (command: string, ...args: string[]) =>
      [(await client.callBuffer(command, key, ...args)) as Buffer[]].flat();
    const type = await client.type(key);
    // A lease, or a turn at the upkeep, would have run out long before anyone loads this.
    if (/:(lock|swept|watched)$/.test(key)) continue;
    if (type === 'string') commands.push(['SET', key, ...(await read('GET')).map(text)]);
    if (type === 'hash') commands.push(['HSET', key, ...(await read('HGETALL')).map(text)]);
    if (type === 'list') commands.push(['RPUSH', key, ...(await read('LRANGE', '0', '-1')).map(text)]);
    if (type === 'set') commands.push(['SADD', key, ...(await read('SMEMBERS')).map(text)]);
    if (type === 'zset') {
      commands.push(['ZADD', key, ...(await read('ZRANGE', '0', '-1', 'WITHSCORES')).map(text).reverse()]);
    }
    if (type !== 'stream') continue;
    for (const [id, fields] of await client.xrangeBuffer(key, '-', '+')) {
      commands.push(['XADD', key, text(id), ...fields.map(text)]);
    }
  }
  return commands;
}

export async function loadKeys(client: Redis, commands: StoredKeys): Promise<void> {
  await client.flushall();
  await Promise.all(
    commands.map(([command, key, ...args]) =>
      client.call(command, key, ...args.map((arg) => Buffer.from(arg, 'latin1'))),
    ),
  );
}
