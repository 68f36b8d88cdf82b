import type { BlobInfo } from '@drover/core';
import type { Engine } from '../engine.js';
import { BlobCatalog } from './store.js';
import { deleteContent } from './content.js';

const STEP = 100;
const MAX_STEPS = 50;
const SOONEST_LOOK = 1000;
const LATEST_LOOK = 3_600_000;

/** Nothing says when a task is removed, so its blobs are looked at now and then, less often as they age. */
export function nextLook({ taskId, createdAt, expiresAt }: BlobInfo, now: number): number {
  const rest = Math.min(Math.max(Math.round((now - createdAt.getTime()) / 4), SOONEST_LOOK), LATEST_LOOK);
  return Math.min(expiresAt.getTime(), taskId === undefined ? Infinity : now + rest);
}

/** Deletes blobs that have expired or outlived their task, and uploads that were abandoned. Its work is bounded. */
export async function sweepBlobs(engine: Engine, maxSteps = MAX_STEPS): Promise<void> {
  const catalog = new BlobCatalog(engine);
  let { now, due } = await catalog.takeDue(STEP);
  for (let step = 1; due.length > 0; step++) {
    const alive = await Promise.all(due.map(async ({ blob }) => blob !== undefined && catalog.isAlive(blob, now)));
    const dead = due.filter((_, index) => !alive[index]);
    const deadIds = dead.map(({ id }) => id);
    await catalog.condemn(deadIds);
    for (const { id, blob } of dead) await deleteContent(engine, id, blob?.size);
    const later = due.flatMap(({ id, blob }, index): [number, string][] =>
      blob && alive[index] ? [[nextLook(blob, now), id]] : [],
    );
    ({ now, due } = await catalog.takeDue(step < maxSteps && due.length === STEP ? STEP : 0, deadIds, later));
  }
}
