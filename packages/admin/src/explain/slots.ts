import type { NodeRecord } from '@drover/engine';
import type { WaitingKind } from '@drover/engine/admin';
import type { Explanation } from '../api/explanations.js';
import { nodesFor } from '../queues/warnings.js';
import { isServedByStock, liveNodesOf, nowIn, runningOnStock, sum, type Facts } from './facts.js';
import { explanation, number, plural, some, span } from './words.js';

// The reasons for which the nodes that can run a task do not take it.

/** Tasks that have been ready for this many milliseconds are not just on their way to a worker. */
const LAG = 2000;
const ADD_WORKERS = 'Add workers, or raise their concurrency with `drover node set <name> --concurrency`.';

const slotsOf = (node: NodeRecord) => (node.stopping ? 0 : (node.operatorConcurrency ?? node.configuredConcurrency));
const namesOf = (nodes: NodeRecord[]) => some(nodes.map(({ name }) => name).sort());
const unique = <Item>(items: Item[]) => [...new Set(items)];

/** The nodes that can run one kind of task. */
interface Crew {
  task: string;
  drained: NodeRecord[];
  working: NodeRecord[];
}

export interface Staffing {
  /** Kinds whose every node is drained. */
  deserted: Crew[];
  /** Kinds whose other nodes are all full. */
  crowded: Crew[];
  /** All the nodes that work on any kind. */
  working: NodeRecord[];
}

export function assessStaffing(facts: Facts): Staffing {
  const nodes = liveNodesOf(facts);
  const crews = kindsIn(facts).map((kind): Crew => {
    const able = nodesFor(kind, facts.queue, nodes, facts.isEncrypted);
    const working = able.filter((node) => slotsOf(node) > 0);
    return { task: kind.task, working, drained: able.filter((node) => slotsOf(node) === 0) };
  });
  const full = new Set(nodes.filter((node) => isFull(node, facts)));
  const hasNoRoom = ({ task, working }: Crew) =>
    working.every((node) => full.has(node) || fullPoolOf(node, facts.queue, task));
  return {
    deserted: crews.filter(({ drained, working }) => drained.length > 0 && working.length === 0),
    crowded: crews.filter((crew) => crew.working.length > 0 && hasNoRoom(crew)),
    working: unique(crews.flatMap(({ working }) => working)),
  };
}

/** With those that keys and shared limits hold, if nothing else waits: they too will need a node. */
function kindsIn({ shards, sample }: Facts): WaitingKind[] {
  const kinds = shards.flatMap((shard) => shard.kinds);
  if (kinds.length > 0) return kinds;
  const ofKeys = shards.flatMap(({ keys }) => keys.flatMap(({ kind }) => kind ?? []));
  return [...ofKeys, ...sample.waitingNames.map((task) => ({ task }))];
}

/** By queue, the slots in use. A heartbeat can be seconds old, so leases count too. */
function usageOf(node: NodeRecord, { queue, shards, leases }: Facts): { name: string; slots: number }[] {
  const holdersIn = (name: string) =>
    leases.get(name) ?? (name === queue ? shards.flatMap(({ holders }) => holders) : []);
  const reported = new Map(node.slotsInUse);
  return node.queues.map(({ name, running }) => {
    const slots = reported.get(name) ?? running;
    const sharesSlots = slots < running;
    const leased = sharesSlots ? 0 : sum(holdersIn(name), (holder) => (holder.node === node.id ? holder.count : 0));
    return { name, slots: Math.max(slots, leased) };
  });
}

const freeSlotsOf = (node: NodeRecord, facts: Facts) =>
  Math.max(0, slotsOf(node) - sum(usageOf(node, facts), ({ slots }) => slots));

const isFull = (node: NodeRecord, facts: Facts) => freeSlotsOf(node, facts) === 0;

/** How many more tasks the nodes would take now. */
export const freeSlots = (facts: Facts, { crowded, working }: Staffing) =>
  crowded.length > 0 ? 0 : sum(working, (node) => freeSlotsOf(node, facts));

function fullPoolOf({ poolsFull, pools }: NodeRecord, queue: string, task: string) {
  // A node of the first release does not say which tasks a pool is for.
  if (!poolsFull) return pools.every(({ busy, size }) => busy >= size) ? pools[0] : undefined;
  const full = poolsFull.find((pool) => pool.queue === queue && pool.tasks.includes(task));
  return full && pools.find(({ name }) => name === full.name);
}

export function desertion(facts: Facts, { deserted, working }: Staffing): Explanation[] {
  if (deserted.length === 0 || isServedByStock(facts)) return [];
  const work = working.length > 0 ? `can run ${some(deserted.map(({ task }) => task))}` : `serves ${facts.queue}`;
  const backlog = working.length > 0 ? '' : `, with ${number(facts.waiting)} waiting`;
  return [drainage(deserted, (state, names) => `Every node that ${work} is ${state} (${names})${backlog}.`)];
}

function drainage(crews: Crew[], cause: (state: string, names: string) => string): Explanation {
  const nodes = unique(crews.flatMap(({ drained }) => drained));
  const states = unique(nodes.map(({ stopping }) => (stopping ? 'stopping' : 'drained'))).sort();
  const value = nodes.some(({ operatorConcurrency }) => operatorConcurrency === 0) ? 'clear' : '<slots>';
  const remedy = states.includes('drained')
    ? `Give it slots with \`drover node set <name> --concurrency ${value}\`, or start another worker.`
    : 'Start another worker.';
  return explanation('nodes-drained', cause(states.join(' or '), namesOf(nodes)), remedy);
}

/** `ready` tasks have passed every limit. */
export function shortage(facts: Facts, staffing: Staffing, ready: number): Explanation[] {
  if (ready === 0) return [];
  const { crowded, deserted, working } = staffing;
  const isLagging = (facts.sample.oldestWaitingAge ?? 0) >= LAG;
  if (isServedByStock(facts) && (crowded.length > 0 || working.length === 0)) return isLagging ? ofStock(facts) : [];
  const backlog = facts.isOfOneTask ? '' : `, with ${number(ready)} ready to start`;
  if (crowded.length === 0) {
    // Quick tasks leave slots empty while their worker is busy fetching and finishing them.
    const isOutrun = isLagging && deserted.length === 0 && working.length > 0 && ready > freeSlots(facts, staffing);
    const isAtWork = facts.shards.some(({ holders }) => holders.length > 0);
    const cause = `Tasks are started as fast as ${namesOf(working)} can take them${backlog}.`;
    return isOutrun && isAtWork ? [explanation('nodes-full', cause, 'Add workers.')] : [];
  }
  const hasDrained = deserted.length === 0 && crowded.some(({ drained }) => drained.length > 0);
  return [
    ...fullNodes(facts, crowded, backlog),
    ...fullPools(facts, crowded, backlog),
    ...(hasDrained
      ? [drainage(crowded, (state, names) => `Other nodes that could help are ${state} (${names}).`)]
      : []),
  ];
}

function fullNodes(facts: Facts, crowded: Crew[], backlog: string): Explanation[] {
  const nodes = unique(crowded.flatMap(({ working }) => working)).filter((node) => isFull(node, facts));
  if (nodes.length === 0) return [];
  const usage = nodes.flatMap((node) => usageOf(node, facts)).filter(({ slots }) => slots > 0);
  const takers = unique(usage.sort((a, b) => b.slots - a.slots).map(({ name }) => name));
  const total = sum(nodes, slotsOf);
  const slots =
    total === 1 ? `The 1 slot of ${namesOf(nodes)} is` : `All ${number(total)} slots of ${namesOf(nodes)} are`;
  const limited = nodes.filter((node) => slotsOf(node) < node.configuredConcurrency);
  const byOperator =
    limited.length > 0
      ? ` An operator has limited ${namesOf(limited)} to ${number(sum(limited, slotsOf))} of ${plural(
          sum(limited, (node) => node.configuredConcurrency),
          'slot',
        )}.`
      : '';
  const cause = `${slots} taken by ${takers.length === 1 ? 'queue' : 'queues'} ${some(takers)}${backlog}.${byOperator}`;
  return [explanation('nodes-full', cause, ADD_WORKERS)];
}

function fullPools(facts: Facts, crowded: Crew[], backlog: string): Explanation[] {
  const places = crowded.flatMap(({ task, working }) =>
    working.flatMap((node) => {
      const pool = !isFull(node, facts) && fullPoolOf(node, facts.queue, task);
      return pool ? { node, pool } : [];
    }),
  );
  if (places.length === 0) return [];
  const pools = unique(places.map(({ pool }) => pool));
  const processes = sum(pools, ({ size }) => size);
  const where = `pool ${some(pools.map(({ name }) => name))} on ${namesOf(places.map(({ node }) => node))}`;
  const busy = processes === 1 ? `The 1 process of ${where} is` : `All ${number(processes)} processes of ${where} are`;
  return [explanation('nodes-full', `${busy} busy${backlog}.`, "Add workers, or raise the pool's size.")];
}

/** Their slots and limits are options that Redis never sees. */
function ofStock(facts: Facts): Explanation[] {
  const until = facts.shards.find(({ stockWindowEnds }) => stockWindowEnds)?.stockWindowEnds;
  const running = runningOnStock(facts);
  const backlog = `, with ${number(facts.waiting)} waiting`;
  if (running > 0) {
    const cause = `Stock BullMQ workers are running ${plural(running, 'task')} and take no more${backlog}.`;
    return [explanation('nodes-full', cause, 'Add workers, or raise their `concurrency` or `limiter`.')];
  }
  if (until === undefined) return [];
  const cause = `Stock BullMQ workers are held by their own rate limit; next start in ${span(until - nowIn(facts))}${backlog}.`;
  return [explanation('rate-limit', cause, 'Wait, or raise their `limiter`.', { until })];
}
