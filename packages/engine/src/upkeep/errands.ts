import { performance } from 'node:perf_hooks';
import { isUnanswered, Metronome, nextTick, nextTurn } from '@drover/core';
import { isCrossSlot } from '@drover/redis';
import slotOf from 'cluster-key-slot';
import type { Engine } from '../engine.js';
import type { Prefixes } from '../layout/keys.js';
import { countThatFit } from '../scripts/call-size.js';
import { toInvocation, unpackReply, type Script } from '../scripts/script.js';
import { ErrandScript, type ScriptCall } from './errand-script.js';

export interface Errand<Reply> extends ScriptCall {
  /** Reads its script's reply, in which texts are Buffers. */
  decode(reply: unknown): Reply;
  /** The same as a call of its own: for when it has no company, and to learn why it failed in company. */
  alone(): Promise<Reply>;
}

interface Waiting extends Errand<unknown> {
  resolve(reply: unknown): void;
  reject(error: unknown): void;
}

/** The longest that a worker leaves between two sweeps, or two heartbeats. */
export const TICK = 2500;
const MOST_PER_CALL = 100;
/** How long errands take turns, before the rest of them go at once. */
const PATIENCE = 250;
const READ = '#!lua flags=no-writes\nreturn redis.call(ARGV[1], KEYS[1], unpack(ARGV, 2))';

/**
 * The calls that a process makes again and again though nothing has happened. Some hosts bill for each, so those of one
 * turn of the event loop go as one command, or one for each hash slot. Each must be safe to repeat.
 */
export class Errands {
  /** The timer for whatever leads to an errand, which brings errands into the same turn. */
  readonly after = new Metronome(TICK).after;
  private readonly script = new ErrandScript();
  private waiting: Waiting[] = [];
  private hasSeenSlots = false;

  constructor(private readonly engine: Engine) {}

  /** As `Engine.run`, for a script with the flag allow-oom or no-writes. */
  run<Reply>(script: Script<Reply>, prefixes: Prefixes, args: object): Promise<Reply> {
    return this.carry({
      source: script.source,
      ...toInvocation(prefixes, args),
      decode: (reply) => unpackReply(reply) as Reply,
      alone: () => this.engine.run(script, prefixes, args),
    });
  }

  /** A command that reads one key. */
  read<Reply>(command: string, key: string, ...values: string[]): Promise<Reply> {
    return this.carry({
      source: READ,
      keys: [key],
      values: [command, ...values],
      decode: (reply) => asText(reply) as Reply,
      alone: () => this.engine.connection.send((client) => client.call(command, key, ...values) as Promise<Reply>),
    });
  }

  /** For what cannot wait. It goes before the others, and takes along those that are known before the event loop turns. */
  carryFirst<Reply>(errand: Errand<Reply>): Promise<Reply> {
    return new Promise((resolve, reject) => {
      nextTick(() => this.dispatch(this.waiting.splice(0)));
      this.waiting.unshift({ ...errand, resolve, reject });
    });
  }

  private carry<Reply>(errand: Errand<Reply>): Promise<Reply> {
    return new Promise((resolve, reject) => {
      if (this.waiting.length === 0) nextTurn(() => this.dispatch(this.waiting.splice(0)));
      this.waiting.push({ ...errand, resolve, reject });
    });
  }

  private get isClustered(): boolean {
    return this.hasSeenSlots || this.engine.connection.client.isCluster;
  }

  private dispatch(errands: Waiting[]): void {
    const bySlot = new Map<number, Waiting[]>();
    for (const errand of errands) {
      const slot = this.isClustered ? slotOf(errand.keys[0] as string) : 0;
      if (!bySlot.get(slot)?.push(errand)) bySlot.set(slot, [errand]);
    }
    for (const together of bySlot.values()) void this.send(together);
  }

  /**
   * One call at a time, so that the process's other calls wait behind one at most. But not for long: on a slow link or a
   * blocked event loop, that would leave gaps between a shard's sweeps, after which nothing is rescued.
   */
  private async send(errands: Waiting[]): Promise<void> {
    const wasBySlot = this.isClustered;
    const startedAt = performance.now();
    while (errands.length > 0) {
      const some = errands.slice(0, countThatFit(errands, MOST_PER_CALL, bytesOf));
      let replies: [reply?: unknown][] = some.map(() => []);
      try {
        if (some.length > 1) replies = await this.engine.connection.send((client) => this.script.run(client, some));
      } catch (error) {
        if (isUnanswered(error)) return errands.forEach((errand) => errand.reject(error));
        // One endpoint before a clustered database looks like a single server until now.
        if (isCrossSlot(error) && !wasBySlot) {
          this.hasSeenSlots = true;
          return this.dispatch(errands);
        }
      }
      errands.splice(0, replies.length).forEach((errand, index) => errand.resolve(answer(errand, replies[index])));
      if (performance.now() - startedAt < PATIENCE) continue;
      while (errands.length > 0) void this.send(errands.splice(0, replies.length));
    }
  }
}

async function answer(errand: Waiting, wrapped: [reply?: unknown] = []): Promise<unknown> {
  return wrapped.length > 0 ? errand.decode(wrapped[0]) : errand.alone();
}

function bytesOf({ keys, values }: ScriptCall): number {
  const sizes = [...keys, ...values].map((value) => (typeof value === 'number' ? 20 : Buffer.byteLength(value)));
  return sizes.reduce((sum, size) => sum + size + 15, 30);
}

function asText(reply: unknown): unknown {
  if (Array.isArray(reply)) return reply.map(asText);
  return Buffer.isBuffer(reply) ? reply.toString() : reply;
}
