import { createHash } from 'node:crypto';
import { BrokenInstallation, Packr } from '@drover/core';
import { primaryOf, type RedisClient } from '@drover/redis';
import slotOf from 'cluster-key-slot';
import { isLarge, sendLarge } from './call-size.js';
import { luaFiles } from './lua.embedded.js';
import { checkWaitIsAllowed, countReplicas, lastWait, type Wait } from './replication.js';

/** The two key prefixes that a script receives as KEYS. Both carry the same hash tag. */
export interface Prefixes {
  readonly base: string;
  readonly own: string;
  /** Of a queue's shard: what scripts/lua/base.lua needs to tell Drover's tasks from other clients' jobs. */
  readonly queueTag?: string;
  readonly isAdopted?: boolean;
}

type Redis = ReturnType<typeof primaryOf>;

let files: Record<string, string> | undefined;
const packr = new Packr({
  useRecords: false,
  encodeUndefinedAsNil: true,
  variableMapSize: true,
  int64AsType: 'number',
});

/**
 * A Lua file. A line `--@use tasks/state` stands for tasks/lua/state.lua, which is included once.
 * Arguments go in, and the reply comes out, as one MessagePack value. An empty table arrives as `[]`.
 *
 * Redis defines every function of a script anew at each call, which costs more than a short transition does. So the hot
 * scripts include what is seldom needed inside a function.
 */
export class Script<Reply> {
  private compiled: { source: string; sha: string } | undefined;

  /** `flags` are for a script whose first line has none. */
  constructor(
    private readonly file: string,
    private readonly flags = '',
  ) {}

  get source(): string {
    return this.compile().source;
  }

  async run(client: RedisClient, prefixes: Prefixes, args: object): Promise<Reply> {
    return this.evaluate(serverOf(client, prefixes), prefixes, args);
  }

  /** The same, followed on the same connection by a WAIT. Also returns how many replicas have the write. */
  async runAndWait(
    client: RedisClient,
    prefixes: Prefixes,
    args: object,
    replicas: number,
    timeout: number,
  ): Promise<[Reply, number]> {
    const server = serverOf(client, prefixes);
    await checkWaitIsAllowed(server);
    let sentAfter: Wait | undefined;
    const reply = await this.evaluate(server, prefixes, args, () => {
      sentAfter = lastWait(server);
    });
    return [reply, await countReplicas(server, sentAfter, replicas, timeout)];
  }

  private async evaluate(server: Redis, prefixes: Prefixes, args: object, onSend?: () => void): Promise<Reply> {
    const { base, own, queueTag = '', isAdopted } = prefixes;
    const { source, sha } = this.compile();
    const packed = packr.pack(args);
    const values = [2, base, own, packed, queueTag];
    if (isAdopted) values.push('adopted');
    if (isLarge(packed.length)) {
      // With its source, since NOSCRIPT would have it sent twice.
      const send = () => (onSend?.(), server.callBuffer('eval', source, ...values));
      const call = { args, bytes: packed.length, absentKey: base };
      return packr.unpack((await sendLarge(server, call, send)) as Buffer) as Reply;
    }
    let reply;
    try {
      onSend?.();
      reply = await server.callBuffer('evalsha', sha, ...values);
    } catch (error) {
      if (!(error instanceof Error && error.message.startsWith('NOSCRIPT'))) throw error;
      onSend?.();
      reply = await server.callBuffer('eval', source, ...values);
    }
    return packr.unpack(reply as Buffer) as Reply;
  }

  private compile(): { source: string; sha: string } {
    if (this.compiled) return this.compiled;
    const source = expand(this.file, new Set()).replace('#!lua', `#!lua${this.flags && ` flags=${this.flags}`}`);
    return (this.compiled = { source, sha: createHash('sha1').update(source).digest('hex') });
  }
}

/** By its name: `enqueue/add` is enqueue/lua/add.lua. */
export function script<Reply>(name: string, flags?: string): Script<Reply> {
  return new Script(name, flags);
}

/** Not through a cluster client, whose redirections would reorder batches and part a WAIT from its write. */
function serverOf(client: RedisClient, { base }: Prefixes): Redis {
  return 'slots' in client ? primaryOf(client, slotOf(base)) : client;
}

function expand(file: string, included: Set<string>): string {
  if (included.has(file)) return '';
  included.add(file);
  const source = (files ??= luaFiles())[file];
  if (source === undefined) throw new BrokenInstallation(`${file}.lua`);
  return source.replace(/^ *--@use (\S+)\r?$/gm, (_, name: string) => expand(name, included));
}

/** `[a, b, c, d]` as `[[a, b], [c, d]]`: the shape in which Redis gives hashes and scored sets. */
export function pairs<First, Second = First>(flat: readonly (First | Second)[]): [First, Second][] {
  return Array.from({ length: flat.length / 2 }, (_, index) => [
    flat[2 * index] as First,
    flat[2 * index + 1] as Second,
  ]);
}
