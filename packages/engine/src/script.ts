import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import type { RedisClient } from '@drover/core';
import { Packr } from 'msgpackr';

/** The two key prefixes that a script receives as KEYS. Both carry the same hash tag. */
export interface Prefixes {
  readonly base: string;
  readonly own: string;
}

const LIBRARIES = new URL('./lua/lib/', import.meta.url);
const packr = new Packr({
  useRecords: false,
  encodeUndefinedAsNil: true,
  variableMapSize: true,
  int64AsType: 'number',
});

/**
 * A Lua file. A line `--@use name` stands for lua/lib/name.lua, and `--@use ./name` for a file beside it; each is
 * included once. Arguments go in, and the reply comes out, as one MessagePack value. An empty table arrives as `[]`.
 */
export class Script<Reply> {
  private compiled: { source: string; sha: string } | undefined;

  constructor(private readonly file: URL) {}

  get source(): string {
    return this.compile().source;
  }

  async run(client: RedisClient, { base, own }: Prefixes, args: object): Promise<Reply> {
    const { source, sha } = this.compile();
    const packed = packr.pack(args);
    let reply;
    try {
      reply = await client.callBuffer('evalsha', sha, 2, base, own, packed);
    } catch (error) {
      if (!(error instanceof Error && error.message.startsWith('NOSCRIPT'))) throw error;
      reply = await client.callBuffer('eval', source, 2, base, own, packed);
    }
    return packr.unpack(reply as Buffer) as Reply;
  }

  /** The same, followed on the same connection by a WAIT. Also returns how many replicas have the write. */
  async runAndWait(
    client: RedisClient,
    { base, own }: Prefixes,
    args: object,
    replicas: number,
    timeout: number,
  ): Promise<[Reply, number]> {
    const packed = packr.pack(args);
    const send = async (command: string, script: string) =>
      (await client.pipeline().callBuffer(command, script, 2, base, own, packed).wait(replicas, timeout).exec()) ?? [];
    let [ran, waited] = await send('evalsha', this.compile().sha);
    if (ran?.[0]?.message.startsWith('NOSCRIPT')) [ran, waited] = await send('eval', this.source);
    if (ran?.[0]) throw ran[0];
    // The write was made, so a failed WAIT is a shortfall and not a refusal.
    return [packr.unpack(ran?.[1] as Buffer) as Reply, waited?.[0] ? 0 : Number(waited?.[1])];
  }

  private compile(): { source: string; sha: string } {
    if (this.compiled) return this.compiled;
    const source = expand(this.file, new Set());
    return (this.compiled = { source, sha: createHash('sha1').update(source).digest('hex') });
  }
}

/** One of the engine's own scripts, by its path under lua/. */
export function script<Reply>(name: string): Script<Reply> {
  return new Script(new URL(`./lua/${name}.lua`, import.meta.url));
}

function expand(file: URL, included: Set<string>): string {
  if (included.has(file.href)) return '';
  included.add(file.href);
  return readFileSync(file, 'utf8').replace(/^--@use (\S+)\r?$/gm, (_, name: string) =>
    expand(new URL(`${name}.lua`, name.startsWith('.') ? file : LIBRARIES), included),
  );
}

/** `[a, b, c, d]` as `[[a, b], [c, d]]`: the shape in which Redis gives hashes and scored sets. */
export function pairs<First, Second = First>(flat: readonly (First | Second)[]): [First, Second][] {
  return Array.from({ length: flat.length / 2 }, (_, index) => [
    flat[2 * index] as First,
    flat[2 * index + 1] as Second,
  ]);
}
