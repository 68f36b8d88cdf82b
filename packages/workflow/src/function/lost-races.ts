import type { StepRecord } from '@drover/core';
import type { WorkflowRun } from '../run/run.js';
import type { Asked, Playback } from './playback.js';
import type { Records } from './records.js';

// A wait that has lost a race is still open, because nothing tells Drover of the race. The wait that began last gets a
// signal first, but the loser takes one that comes before the next wait has begun. This gets such a signal back.

/**
 * Returns to the mailbox the signals that the function has come this far without, if a later wait wants one. Gives the
 * waits among which to share them out again. If there are any, the playback has had results that no longer count.
 */
export async function reclaimSignals(run: WorkflowRun, records: Records, playback: Playback) {
  const suspects = findSuspects(playback);
  if (suspects.length === 0) return [];
  await run.waitingRoom.listen();
  let lost = suspects;
  if (await dependsOn(playback, suspects)) {
    lost = [];
    for (const suspect of suspects) {
      const isHeeded = suspects.length === 1 || (await dependsOn(playback, [...lost, suspect]));
      if (isHeeded) records.amend(suspect.request.name, { isHeeded });
      else lost.push(suspect);
    }
  }
  // What it has been given meanwhile may have made use of them.
  if (playback.hasNews || lost.length === 0) return [];
  for (const wait of lost.toReversed()) {
    const { result, sent = result } = wait.record as StepRecord;
    run.mailbox.putBack(wait.request.signal as string, sent);
    records.remove(wait.request.name);
    wait.record = undefined;
  }
  return openWaits(playback);
}

/** All of a signal's or none, so that they keep their order. */
function findSuspects(playback: Playback): Asked[] {
  const holders = playback.unheeded.filter(({ record }) => !record?.isHeeded);
  if (holders.length === 0) return [];
  const latest = new Map(openWaits(playback).map(({ request, batch }) => [request.signal, batch]));
  const early = holders.filter(({ request, batch }) => batch < (latest.get(request.signal) ?? 0));
  const wanted = new Set(early.map(({ request }) => request.signal));
  return holders.filter(({ request }) => wanted.has(request.signal));
}

function openWaits({ asked }: Playback): Asked[] {
  return [...asked.values()].filter(({ request, record }) => request.signal !== undefined && !record);
}

async function dependsOn(playback: Playback, waits: Asked[]): Promise<boolean> {
  const { asked, outcome, cancellation } = await playback.without(waits.map(({ request }) => request.name));
  const isSame = asked.size === playback.asked.size && [...asked.keys()].every((name) => playback.asked.has(name));
  return !isSame || outcome !== undefined || cancellation !== undefined;
}
