import type { Admin, SharedLimitReport } from '@drover/admin';
import { listNodes, type Engine, type StoredQueue } from '@drover/engine';
import { countQueue } from '@drover/engine/admin';
import { readOutlook, wakeWorkerOf, type Outlook } from '@drover/engine/skipping';
import { findHolds, readSharedLimits, type HoldInForce } from './holds-in-force.js';

/** One look at a test's namespace. It is taken several times for each step in time, so it reads no more than it must. */
export interface Survey {
  /** The queues in which a worker has something to do now. */
  busy: string[];
  /** `isServed` says whether a worker can make progress there. */
  shards: (Outlook & { isServed: boolean })[];
  holds: HoldInForce[];
  sharedLimits: string[];
}

/** A used-up rate limit whose `per` is `shortestWindow` or more counts as a hold. Another keeps its queue busy. */
export async function takeSurvey(engine: Engine, admin: Admin, shortestWindow: number): Promise<Survey> {
  const [queues, nodes, limits] = await Promise.all([
    engine.queues.list(),
    listNodes(engine),
    readSharedLimits(engine, admin, shortestWindow),
  ]);
  const withNodes = new Set(nodes.flatMap((node) => (node.alive ? node.queues.map(({ name }) => name) : [])));
  const parts = await Promise.all(
    queues.map((queue) => surveyQueue(engine, admin, queue, withNodes.has(queue.name), limits, shortestWindow)),
  );
  return {
    busy: parts.flatMap(({ name, isBusy }) => (isBusy ? name : [])),
    shards: parts.flatMap(({ shards }) => shards),
    holds: parts.flatMap(({ holds }) => holds),
    sharedLimits: limits.map(({ name }) => name),
  };
}

async function surveyQueue(
  engine: Engine,
  admin: Admin,
  queue: StoredQueue,
  hasNodes: boolean,
  limits: SharedLimitReport[],
  shortestWindow: number,
) {
  const { name } = queue;
  const [{ counts, paused, heldUntil }, outlooks] = await Promise.all([
    countQueue(engine, queue),
    Promise.all(queue.shards.map((shard) => readOutlook(engine, shard, shortestWindow))),
  ]);
  const isServed = hasNodes && !paused;
  const standsStill = counts.waiting > 0 && counts.running === 0;
  const mayBeHeld =
    standsStill ||
    heldUntil ||
    outlooks.some(({ hasKeyHolds }) => hasKeyHolds) ||
    limits.some((limit) => limit.heldUntil);
  const standing = { waiting: counts.waiting, heldUntil: heldUntil ? new Date(heldUntil) : undefined };
  const { holds, stopped } =
    isServed && mayBeHeld ? await findHolds(engine, admin, queue, standing, limits) : { holds: [], stopped: 0 };
  const rests = isServed ? outlooks.flatMap((outlook) => restsAsHolds(engine, outlook, counts.waiting)) : [];
  const resting = rests.reduce((total, { waiting }) => total + waiting, 0);
  const isBusy = isServed && (counts.running > 0 || counts.waiting > stopped + resting);
  return { name, isBusy, holds: [...holds, ...rests], shards: outlooks.map((outlook) => ({ ...outlook, isServed })) };
}

function restsAsHolds(engine: Engine, { shard, rests }: Outlook, waitingInQueue: number): HoldInForce[] {
  return rests.map(({ key, endsAt, waiting = waitingInQueue }) => ({
    name: JSON.stringify(['rate', shard.own, key]),
    until: endsAt,
    waiting,
    end: () => wakeWorkerOf(engine, shard),
  }));
}
