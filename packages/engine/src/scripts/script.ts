import { createHash } from 'node:crypto';
import { Packr } from '@drover/core';
import { primaryOf, type RedisClient } from '@drover/redis';
import slotOf from 'cluster-key-slot';
import type { Prefixes } from '../layout/keys.js';
import { isLarge, sendLarge } from './call-size.js';
import { composeScript } from './compose.js';
import { withLateFunctions } from './late-functions.js';
import { checkWaitIsAllowed, countReplicas, lastWait, type Wait } from './replication.js';
import { ScriptCommand, type Invocation } from './script-command.js';

type Redis = ReturnType<typeof primaryOf>;

const packr = new Packr({
  useRecords: false,
  encodeUndefinedAsNil: true,
  variableMapSize: true,
  int64AsType: 'number',
});

function pack(args: object): Buffer {
  const packed = packr.pack(args);
  if (!Array.isArray(args)) return packed;
  // Without its header, a list is its values in a row.
  return packed.subarray(args.length < 16 ? 1 : args.length < 65_536 ? 3 : 5);
}

/**
 * A Lua script. Arguments go in, and the reply comes out, as MessagePack. An empty table arrives as `[]`.
 * If the arguments are a list, the first is the script's `args`, and it reads the others from `afterArgs` on.
 */
export class Script<Reply> {
  private compiled: { source: string; sha: string } | undefined;

  /** `flags` are for a script whose first line has none. */
  constructor(
    private readonly name: string,
    private readonly flags = '',
  ) {}

  get source(): string {
    return this.compile().source;
  }

  run(client: RedisClient, prefixes: Prefixes, args: object): Promise<Reply> {
    return this.evaluate(client, prefixes, args);
  }

  /** The same, followed on the same connection by a WAIT. Also returns how many replicas have the write. */
  async runAndWait(
    client: RedisClient,
    prefixes: Prefixes,
    args: object,
    replicas: number,
    timeout: number,
  ): Promise<[Reply, number]> {
    const server = serverOf(client, prefixes.base);
    await checkWaitIsAllowed(server);
    let sentAfter: Wait | undefined;
    const reply = await this.evaluate(server, prefixes, args, () => {
      sentAfter = lastWait(server);
    });
    return [reply, await countReplicas(server, sentAfter, replicas, timeout)];
  }

  private async evaluate(client: RedisClient, prefixes: Prefixes, args: object, onSend?: () => void): Promise<Reply> {
    const server = serverOf(client, prefixes.base);
    const { source, sha } = this.compile();
    const { keys, values } = toInvocation(prefixes, args);
    const bytes = values[0].length;
    const sendWithSource = () => (onSend?.(), server.callBuffer('eval', source, keys.length, ...keys, ...values));
    if (isLarge(bytes)) {
      // With its source, since NOSCRIPT would have it sent twice.
      const call = { args, bytes, absentKey: prefixes.base };
      return packr.unpack((await sendLarge(server, call, sendWithSource)) as Buffer) as Reply;
    }
    let reply;
    try {
      onSend?.();
      reply = await server.sendCommand(new ScriptCommand(sha, keys, values));
    } catch (error) {
      reply = await resendIfUnknown(error, sendWithSource);
    }
    return packr.unpack(reply as Buffer) as Reply;
  }

  private compile(): { source: string; sha: string } {
    if (this.compiled) return this.compiled;
    const source = withLateFunctions(composeScript(this.name)).replace(
      '#!lua',
      `#!lua${this.flags && ` flags=${this.flags}`}`,
    );
    return (this.compiled = { source, sha: createHash('sha1').update(source).digest('hex') });
  }
}

/** A script's KEYS and ARGV, as base.lua reads them. */
export function toInvocation({ base, own, queueTag = '', isAdopted }: Prefixes, args: object): Invocation {
  const packed = pack(args);
  return { keys: [base, own], values: isAdopted ? [packed, queueTag, 'adopted'] : [packed, queueTag] };
}

/** For an EVALSHA that failed. Throws its error, unless Redis only lacks the script. */
export function resendIfUnknown<Reply>(error: unknown, sendWithSource: () => Promise<Reply>): Promise<Reply> {
  if (!(error instanceof Error && error.message.startsWith('NOSCRIPT'))) throw error;
  return sendWithSource();
}

export function unpackReply(reply: unknown): unknown {
  return packr.unpack(reply as Buffer);
}

/** By its name: `enqueue/add` is enqueue/lua/add.lua. */
export function script<Reply>(name: string, flags?: string): Script<Reply> {
  return new Script(name, flags);
}

/** Not through a cluster client, whose redirections would reorder batches and part a WAIT from its write. */
export function serverOf(client: RedisClient, key: string): Redis {
  return 'slots' in client ? primaryOf(client, slotOf(key)) : client;
}

/** `[a, b, c, d]` as `[[a, b], [c, d]]`: the shape in which Redis gives hashes and scored sets. */
export function pairs<First, Second = First>(flat: readonly (First | Second)[]): [First, Second][] {
  const paired: [First, Second][] = [];
  for (let at = 1; at < flat.length; at += 2) paired.push([flat[at - 1] as First, flat[at] as Second]);
  return paired;
}
