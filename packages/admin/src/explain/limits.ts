import { clip } from '@drover/core';
import type { KeyLoad } from '@drover/engine/admin';
import type { Explanation, Reason } from '../api/explanations.js';
import { nowIn, sum, type Facts } from './facts.js';
import {
  closuresOf,
  gateOfKey,
  gateOfShard,
  gateOfSharedLimit,
  roomIn,
  type Closure,
  type Flow,
  type Gate,
} from './room.js';
import { explanation, number, plural, rate, span } from './words.js';

// The reasons that lie in the limits of a queue, of its keys, and of its shared limits. All three are told in the same words.

const MAX_KEYS_NAMED = 3;
const MAX_KEY_SHOWN = 120;

interface Subject {
  name: string;
  /** In place of a name that is tasks' data. */
  redacted?: string;
  /** The command that has this verb for it. */
  command: (verb: string) => string;
  reasons: Record<Closure, Reason>;
  waiting?: number;
  /** What uses its concurrency. */
  usage?: string;
}

/** A handler's hold is `on-hold`, whatever it is on. */
const allAs = (reason: Reason): Subject['reasons'] => ({
  paused: reason,
  held: 'on-hold',
  concurrency: reason,
  rate: reason,
});

function tell(subject: Subject, closure: Closure, gate: Gate, now: number): Explanation {
  const { state, remedy, until } = describe(subject, closure, gate, now);
  const redacted = subject.redacted && `${subject.redacted} ${state}.`;
  return explanation(subject.reasons[closure], `${subject.name} ${state}.`, remedy, { until, redacted });
}

function describe({ command, waiting, usage }: Subject, closure: Closure, gate: Gate, now: number) {
  const backlog = waiting === undefined ? '' : `, with ${number(waiting)} waiting`;
  if (closure === 'paused') return { state: `is paused${backlog}`, remedy: `Resume it with \`${command('resume')}\`.` };
  if (closure === 'held') {
    const { heldUntil: until = now } = gate;
    const state = `is on hold for another ${span(until - now)}, as a handler asked${backlog}`;
    return { state, until, remedy: `Wait, or end the hold with \`${command('end-hold')}\`.` };
  }
  if (closure === 'rate' && gate.rate) {
    const { nextAt: until } = gate.rate;
    const next = until === undefined ? '' : `; next start in ${span(until - now)}`;
    const state = `is held by its rate limit of ${rate(gate.rate)}${next}${backlog}`;
    return { state, until, remedy: `Wait, or raise it with \`${command('set')} --rate-limit\`.` };
  }
  const { concurrency = 0, active } = gate;
  const state =
    concurrency === 0
      ? `has a concurrency of 0${backlog}`
      : `is at its concurrency of ${number(concurrency)}: ${usage ?? `${number(active)} running`}${backlog}`;
  return { state, remedy: `Raise it with \`${command('set')} --concurrency\`.` };
}

function queueAsSubject({ queue, waiting }: Pick<Facts, 'queue' | 'waiting'>): Subject {
  return {
    name: `Queue ${queue}`,
    command: (verb) => `drover queue ${verb} ${queue}`,
    reasons: { paused: 'paused', held: 'on-hold', concurrency: 'concurrency', rate: 'rate-limit' },
    waiting: waiting || undefined,
  };
}

/** What keeps every task of the queue from starting. */
export function queueStops(
  facts: Pick<Facts, 'queue' | 'waiting' | 'paused' | 'heldUntil' | 'concurrency'>,
  now: number,
): Explanation[] {
  const { paused, heldUntil, concurrency } = facts;
  const gate = { paused, heldUntil, concurrency: concurrency === 0 ? 0 : undefined, active: 0 };
  return closuresOf(gate, 1).map((closure) => tell(queueAsSubject(facts), closure, gate, now));
}

/** Each shard has a share of these, which may be used up while others have room. */
export function queueLimits(facts: Facts, { atShard }: Flow): Explanation[] {
  if (facts.concurrency === 0) return [];
  return (['concurrency', 'rate'] as const).flatMap((closure) => {
    const shut = atShard
      .filter(({ shard, wanting }) => closuresOf(gateOfShard(shard), wanting).includes(closure))
      .map(({ shard }) => gateOfShard(shard));
    if (shut.length === 0) return [];
    const openings = shut.flatMap((gate) => gate.rate?.nextAt ?? []);
    const limit = facts.rateLimit ?? shut[0]?.rate;
    const gate: Gate = {
      concurrency: facts.concurrency ?? shut[0]?.concurrency,
      active: sum(shut, ({ active }) => active),
      rate: limit && { ...limit, room: 0, nextAt: openings.length > 0 ? Math.min(...openings) : undefined },
    };
    const subject = queueAsSubject(facts);
    if (shut.length < facts.shardCount) {
      const which = facts.isOfOneTask ? "this task's shard, one" : shut.length;
      subject.name += `, in ${which} of the ${facts.shardCount} shards that divide its limits,`;
      subject.usage = `the ${number(gate.active)} running there fill ${shut.length === 1 ? "that shard's" : 'their'} share`;
    }
    return tell(subject, closure, gate, nowIn(facts));
  });
}

/** `freeSlots` are those of the nodes that can run the tasks. */
export function sharedLimits(facts: Facts, { atSharedLimit, atShard }: Flow, freeSlots: number): Explanation[] {
  const roomInShards = sum(atShard, ({ shard }) => roomIn(gateOfShard(shard)));
  const takers = facts.paused || facts.heldUntil ? 0 : Math.min(freeSlots, roomInShards);
  const largestFirst = [...atSharedLimit].sort(([, a], [, b]) => b - a);
  return largestFirst.flatMap(([name, wanting]) => {
    const stored = gateOfSharedLimit(facts, name);
    if (!stored) return [];
    const inLine = sum(
      atShard.flatMap(({ shard }) => shard.lines),
      (line) => (line.limit === name ? line.count : 0),
    );
    const gate = afterHandover(stored, Math.min(takers, inLine));
    const subject: Subject = {
      name: `Shared limit ${name}`,
      command: (verb) => `drover limit ${verb} ${name}`,
      reasons: allAs('shared-limit'),
      waiting: facts.isOfOneTask ? undefined : wanting,
      usage: `${number(gate.active)} running${gate === stored ? '' : ' or starting'} in all its queues`,
    };
    return closuresOf(gate, wanting).map((closure) => tell(subject, closure, gate, nowIn(facts)));
  });
}

/** A place is empty for a moment between two tasks. If more `takers` than places are there for it, it counts as taken. */
function afterHandover(gate: Gate, takers: number): Gate {
  const places = (gate.concurrency ?? Infinity) - gate.active;
  return places > 0 && places === roomIn(gate) && places < takers ? { ...gate, active: gate.active + places } : gate;
}

const waitingIn = ({ held, ready }: KeyLoad) => held + ready;

/** The few keys that hold back the most, and a count of the others. `atQueue` tasks have passed their keys. */
export function keyLimits(facts: Facts, atQueue: number): Explanation[] {
  // A higher concurrency would only move a key's few tasks behind the many that wait at the queue.
  const binds = (key: KeyLoad) => (closure: Closure) =>
    closure !== 'concurrency' || key.running === 0 || waitingIn(key) >= atQueue;
  const shut = facts.shards
    .flatMap(({ keys }) => keys)
    .filter((key) => closuresOf(gateOfKey(key), waitingIn(key)).some(binds(key)))
    .sort((a, b) => waitingIn(b) - waitingIn(a) || a.key.localeCompare(b.key));
  const named = shut.slice(0, MAX_KEYS_NAMED).flatMap((key) => ofKey(key, facts));
  const others = shut.slice(MAX_KEYS_NAMED);
  if (others.length === 0) return named;
  const cause = `Other keys hold back at least ${plural(sum(others, waitingIn), 'more task')}.`;
  return [...named, explanation('key', cause, `List them with \`drover key list ${facts.queue}\`.`)];
}

export const nameOfKey = ({ group, key }: KeyLoad) => `${group} ${clip(key, MAX_KEY_SHOWN)}`;

function ofKey(key: KeyLoad, facts: Facts): Explanation[] {
  const gate = gateOfKey(key);
  const resting = key.resting > 0 ? ` and ${number(key.resting)} backing off or suspended` : '';
  const subject: Subject = {
    name: `Key ${nameOfKey(key)}`,
    redacted: `A key of ${key.group}`,
    command: (verb) => `drover key ${verb} ${facts.queue} <group> <key>`,
    reasons: allAs('key'),
    waiting: waitingIn(key),
    usage: `${number(key.running)} running${resting}`,
  };
  return closuresOf(gate, waitingIn(key)).map((closure) =>
    closure === 'concurrency' && key.ordered && key.concurrency > 0
      ? inOrder(key, subject)
      : tell(subject, closure, gate, nowIn(facts)),
  );
}

/** No limit can be raised here. */
function inOrder(key: KeyLoad, { name, redacted }: Subject): Explanation {
  const first = key.running > 0 ? 'running' : 'backing off or suspended';
  const state = `runs its tasks in order, and the first is ${first}, with ${number(waitingIn(key))} waiting.`;
  const remedy = 'Wait for that task to end, or cancel it.';
  return explanation('key', `${name} ${state}`, remedy, { redacted: `${redacted} ${state}` });
}
