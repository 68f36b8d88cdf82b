import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Admin } from 'drovermq';
import type { Redis } from 'ioredis';
import { checkPlants, type Plant } from '../../support/plants.js';
import { infoOf, until } from '../../topologies/deployment.js';
import { check, type Violation } from './checker.js';
import { findBuried, readEnds } from './ends.js';
import type { Fault } from './excuses.js';
import { processFaults, type Faults, type Stage } from './faults.js';
import { Fleet } from './fleet.js';
import { kindOf, LANES, type Lane } from './kinds.js';
import { now, readLedger } from './ledger.js';
import { findLeftovers } from './leftovers.js';
import type { Role } from './member.js';
import { buildFirstRelease, loadRelease, type Release } from './releases.js';
import { rolloutSteps } from './rollout.js';
import { seeded } from './seeded.js';
import { watchForStalls } from './stalls.js';
import { readTotals } from './totals.js';
import { LONG_OUTAGE, openVenue, type Topology } from './venue.js';
import { defineWorkload, KEPT, PERIOD } from './workload.js';

export interface Plan {
  seed: number;
  topology: Topology;
  /** It goes on until it has had this many tasks, faults and milliseconds. */
  tasks: number;
  faults: number;
  duration?: number;
  /** Tasks a second. */
  rate: number;
  lease: number;
  roles: Role[];
  /** The mean rest after a fault. */
  rest: number;
  /** Which faults to use. All by default. */
  uses?: (name: string) => boolean;
  /** How many tasks are sent before the workers start. */
  backlog?: number;
  keepFailed?: number;
  /** What the client sends. By default, all that can be asked of this topology and release. */
  lanes?: readonly Lane[];
  /** How many rounds each lane makes at least, if it makes more than one. */
  rounds?: number;
  /** Bytes a second that each process's link to a single server carries each way. */
  bandwidth?: number;
  /** Milliseconds after which what has not happened is taken to hang. */
  patience?: number;
  /** Which release the processes run. A `rolling` fleet goes from the first to the current, one by one, and back. */
  release?: Release | 'rolling';
  /** Only for a single server. */
  plants?: Plant[];
  /** Called each second. */
  onSample?: (sample: Sample) => void;
}

export interface Sample {
  elapsed: number;
  acknowledged: number;
  faults: number;
  /** Bytes, by what holds them. */
  memory: Record<string, number>;
}

export type Verdict = Awaited<ReturnType<typeof runChaos>>;

const PATIENCE = 180_000;
/** Past this many seconds' tasks producers wait, so that the faults meet tasks that are moving and not only a growing line. */
const MAX_BACKLOG = 4;
/** Their entries outlast their tasks until a worker's next sweep. */
const SWEPT_INDEXES = ['retrying', 'suspended', 'unserved'];

/** Runs a fleet of real processes through a plan's faults, lets it recover, and checks what it wrote down. */
export async function runChaos(plan: Plan) {
  const { seed, lease, roles, plants = [], keepFailed = 100_000, patience = PATIENCE } = plan;
  const isRolling = plan.release === 'rolling';
  const release = plan.release === 'rolling' ? 'first' : (plan.release ?? 'current');
  const heldTo: Release = isRolling ? 'first' : 'current';
  if (release === 'first') await buildFirstRelease();
  const drover = await loadRelease(release);

  const venue = await openVenue(plan.topology);
  const { redis, replicas, shards, proxiedPort } = venue;
  const ledger = mkdtempSync(join(tmpdir(), 'drover-ledger-'));
  const settings = { shards, keepFailed, heldTo, hasFunctions: release === 'current' };
  const traffic = {
    rate: plan.rate / roles.filter((role) => role === 'producer').length,
    // BullMQ does not wait for replicas, and the first release kept no outcome past the count.
    lanes: (plan.lanes ?? LANES).filter(
      (lane) =>
        !(lane === 'adopted' && replicas > 0) &&
        !(lane === 'bulk' && isRolling) &&
        !(lane === 'shared' && release === 'first'),
    ),
    rounds: plan.rounds ?? 1,
    bandwidth: proxiedPort ? plan.bandwidth : undefined,
  };
  const fleet = new Fleet(
    { ...settings, ...traffic, seed, redis, replicas, ledger, lease, patience, plants },
    proxiedPort,
  );
  const admin = drover.createAdmin({ redis, logger: false, timeout: '2m' });
  const { work, tick } = defineWorkload(drover, settings);
  const faults: Fault[] = [];
  const startedAt = now();
  let blockers = 0;
  let stepsLeft: ReturnType<typeof rolloutSteps> = [];
  let step: Promise<void> | undefined;

  async function block(millis: number) {
    while (kindOf(++blockers) !== 'plain');
    const [input, id] = [{ n: blockers, block: millis }, admin.producer.newId(work)];
    await until(
      'Redis takes a task',
      () => admin.producer.enqueue(work, input, { id, priority: -1, keepResult: '10m' }),
      patience,
    );
    await admin.producer.result(id, { timeout: patience }).catch(() => {});
  }

  const isOver = () =>
    fleet.crashes.length > 0 ||
    (stepsLeft.length === 0 &&
      fleet.acknowledged >= plan.tasks &&
      faults.length >= plan.faults &&
      now() - startedAt >= (plan.duration ?? 0));

  /** Deals its faults like cards, so that each comes up before any comes twice. */
  async function inflict(target: string, all: Faults, beforeEach: () => unknown) {
    const random = seeded(`${seed} ${target}`);
    let deck = Object.entries(all).filter(([name]) => plan.uses?.(name) ?? true);
    for (let hand: typeof deck = []; !isOver(); await sleep(2 * plan.rest * random())) {
      await beforeEach();
      if (hand.length === 0) hand = [...deck];
      const [name, inject] = hand.splice(Math.floor(random() * hand.length), 1)[0] ?? [];
      if (!name || !inject) continue;
      if (name === LONG_OUTAGE) deck = deck.filter(([other]) => other !== name);
      const fault: Fault = { name, from: now(), to: Infinity, harms: [] };
      const stage: Stage = { fleet, lease, random, block, harms: (harm) => void fault.harms.push(harm) };
      await inject(stage);
      faults.push({ ...fault, to: now() });
    }
  }

  /** It takes turns with the faults of processes, since both replace them. */
  async function rollOn() {
    step = stepsLeft[0]?.();
    await step;
    stepsLeft.shift();
  }

  async function sample() {
    const memory: Sample['memory'] = {};
    for (const { label, member } of fleet.seats) memory[label] = member.report?.rss ?? 0;
    const infos = await Promise.all((await venue.primaries()).map(({ client }) => infoOf(client, 'memory')));
    memory.Redis = infos.reduce((sum, info) => sum + Number(info.used_memory), 0);
    plan.onSample?.({ elapsed: now() - startedAt, acknowledged: fleet.acknowledged, faults: faults.length, memory });
  }

  async function pace() {
    const waiting = (await admin.queues.get('main'))?.counts.waiting ?? 0;
    for (const { role, member } of fleet.seats) if (role === 'producer') member.hold(waiting > MAX_BACKLOG * plan.rate);
  }

  const stalls = watchForStalls(lease, proxiedPort ? (await venue.primaries())[0]?.client : undefined);
  const pacing = setInterval(() => void pace().catch(() => {}), 500);
  const sampling = plan.onSample && setInterval(() => void sample().catch(() => {}), 1000);
  try {
    const series = await admin.producer.enqueueEvery(PERIOD, tick, undefined, { overlap: 'allow', catchUp: 1000 });
    const hasBacklog = () => fleet.acknowledged >= (plan.backlog ?? 0) || fleet.crashes[0];
    await Promise.all(
      roles.map(async (role) => {
        if (role === 'worker' || role === 'client') await until('there is a backlog', hasBacklog, patience);
        await fleet.add(role, release);
      }),
    );
    if (isRolling) stepsLeft = rolloutSteps(fleet, seeded(`${seed} rollout`), patience);
    // A step waits for large payloads to get through, which they might never do between one cut and the next.
    await Promise.all([inflict('processes', processFaults(), rollOn), inflict('servers', venue.faults, () => step)]);
    clearInterval(sampling);

    await fleet.stop('producer', 'client');
    const primaries = (await venue.primaries()).map(({ client }) => client);
    // A fleet that has gone back has nobody who would finish removing a deleted fan-out.
    for (const client of isRolling ? primaries : []) {
      for (const key of await client.keys('*}:fan-out*')) await client.del(key);
    }
    // A process that crashed may have left a queue paused, and the run has failed either way.
    const stuck = fleet.crashes.length > 0 ? [] : await recover(admin, series, primaries, patience);
    await fleet.stop('worker', 'scheduler');
    const elapsed = now() - startedAt;
    if (plants.length > 0) await checkPlants(plants, primaries[0]!);

    const totals = await readTotals(primaries);
    const [buried, ends] = [await findBuried(admin), await readEnds(admin)];
    const evidence = { faults: [...faults, ...stalls.found], lease, totals, buried, ends, heldTo };
    const { tally, violations } = await check(readLedger(ledger), evidence);
    // These come first, since they cause others.
    violations.unshift(...[...fleet.crashes, ...stuck].map((problem): Violation => ['stuck', problem]));
    const mostCompleted = (key: string) => (key.includes('{bulk}') ? KEPT.byDefault : KEPT.usual);
    for (const client of primaries) {
      for (const key of await findLeftovers(client, mostCompleted)) violations.push(['keys', key] satisfies Violation);
    }
    return {
      tally: { ...tally, prefetched: fleet.prefetched, buried: buried.size, stalls: stalls.found.length },
      violations,
      faults,
      logged: fleet.logged,
      elapsed,
    };
  } finally {
    clearInterval(sampling);
    clearInterval(pacing);
    stalls.stop();
    await Promise.all([fleet.close(), admin.close()]);
    await venue.close();
    rmSync(ledger, { recursive: true });
  }
}

/** Waits for the schedule to catch up and the queues to empty and the hand-offs to pass, with no help. Returns what did not. */
async function recover(admin: Admin, series: string, primaries: Redis[], patience: number): Promise<string[]> {
  const healedAt = await admin.time();
  const areQueuesEmpty = async () =>
    (await admin.queues.list()).every(({ counts: { waiting, scheduled, running, retrying, suspended } }) =>
      [waiting, scheduled, running, retrying, suspended].every((count) => count === 0),
    );
  const isGone = async (name: string) =>
    (await Promise.all(primaries.map((client) => client.keys(`*}:${name}`)))).flat().length === 0;
  // An entry that was lent to a process which died stays until the loan ends, even if it was delivered.
  const isDrained = async () => {
    // A failover may have undone the client's resume.
    if ((await admin.queues.get('sized'))?.paused) await admin.queues.resume('sized');
    // A fan-out is kept for an hour, and one whose writer never learnt its id has not been deleted.
    for (const client of primaries) {
      for (const key of await client.keys('*}:fan-out:*')) await admin.tasks.delete(key.slice(-36)).catch(() => {});
    }
    return (await areQueuesEmpty()) && (await isGone('fan-outs')) && isGone('outbox');
  };
  try {
    await until('the schedule has caught up', async () => (await admin.schedules.get(series))!.nextRunAt! > healedAt);
    await admin.schedules.pause(series);
    // Twice, since a child's end is for a moment in no queue.
    await until('no task or hand-off is left', async () => (await isDrained()) && isDrained(), patience);
    for (const index of SWEPT_INDEXES) await until(`a sweep has emptied ${index}`, () => isGone(index));
    await admin.schedules.remove(series);
    return [];
  } catch (error) {
    return [
      `${String(error)} ${JSON.stringify((await admin.queues.list()).map(({ name, counts }) => [name, counts]))}`,
    ];
  }
}
