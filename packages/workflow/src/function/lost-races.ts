import type { StepRecord } from '@drover/core';
import type { WorkflowRun } from '../run/run.js';
import type { OpenSteps } from './open-steps.js';
import { orderOf, type Asked, type Playback } from './playback.js';
import { drain } from './quietly.js';
import type { Records } from './records.js';

// A wait that has lost a race is still open, since the function may await it again. The wait that began last gets a
// signal first, but the loser takes one that comes before the next wait has begun. This gets such a signal back.

const isOpen = ({ record }: Asked) => !record;

/**
 * Returns to the mailbox the signals that losers hold and a later wait wants. Gives the waits among which to share them
 * out again. If there are any, the playback has had results that no longer count.
 */
export async function reclaimSignals(run: WorkflowRun, records: Records, playback: Playback, steps: OpenSteps) {
  // A signal on its way into a record is older than any in the mailbox, and must not be overtaken.
  if (steps.isTakingSignal) {
    await drain();
    await run.store.flush();
    await drain();
  }
  if (playback.hasNews) return [];
  const suspects = findSuspects(playback.waits);
  playback.haveWaitsChanged = false;
  if (suspects.length === 0) return [];
  await run.waitingRoom.listen();
  const lost = await withoutTheNeeded(playback, await findLosers(playback, suspects));
  for (const wait of suspects) if (!lost.has(wait)) records.amend(wait.request.name, { isKept: true });
  // What it is given next may make use of them.
  playback.haveWaitsChanged ||= playback.hasNews || steps.isTakingSignal;
  if (playback.haveWaitsChanged || lost.size === 0) return [];
  for (const wait of [...lost].reverse()) {
    const { result, sent = result } = wait.record as StepRecord;
    run.mailbox.putBack(wait.request.signal as string, sent);
    records.remove(wait.request.name);
    wait.record = undefined;
  }
  return playback.waits.filter(isOpen);
}

/** Waits whose signal led to nothing at once. All of a signal's or none, so that they keep their order. */
function findSuspects(waits: Asked[]): Asked[] {
  const holders = waits.filter(({ record, isUnheeded }) => isUnheeded && !record?.error && !record?.isKept);
  const latest = new Map(waits.filter(isOpen).map(({ request, rank }) => [request.signal, rank]));
  const early = holders.filter(({ request, rank }) => rank < (latest.get(request.signal) ?? 0));
  const wanted = new Set(early.map(({ request }) => request.signal));
  return holders.filter(({ request }) => wanted.has(request.signal)).sort((a, b) => orderOf(a) - orderOf(b));
}

async function findLosers(playback: Playback, suspects: Asked[]): Promise<Asked[]> {
  const { races } = await playback.trial(({ record }) => record);
  const unused = suspects.filter(({ request }) => !races?.isUsed(request.name));
  const losers = new Set(unused.filter(({ request }) => races?.hasLost(request.name)));
  const unseen = new Set(unused.filter((wait) => wait.wasPassed && !losers.has(wait)));
  for (let wait; unseen.size > 0 && (wait = await firstToComeTooLate(playback, unseen));) {
    unseen.delete(wait);
    losers.add(wait);
  }
  return suspects.filter((wait) => losers.has(wait));
}

/** For races that cannot be seen: the first wait whose signal the function would have acted on, had it come at once. */
async function firstToComeTooLate(playback: Playback, waits: Set<Asked>): Promise<Asked | undefined> {
  const atOnce = ({ record, askedAfter }: Asked) => ({ ...(record as StepRecord), order: askedAfter + 0.5 });
  const { asked } = await playback.trial((given) => (waits.has(given) ? atOnce(given) : given.record));
  return playback.waits.find((wait) => waits.has(wait) && asked.get(wait.request.name)?.isUnheeded === false);
}

/** A loser may have been awaited again since. */
async function withoutTheNeeded(playback: Playback, losers: Asked[]): Promise<Set<Asked>> {
  const areNeeded = async (waits: Asked[]) => (await playback.following(waits)).length > 0;
  if (losers.length === 0 || !(await areNeeded(losers))) return new Set(losers);
  const lost: Asked[] = [];
  for (const wait of losers) if (!(await areNeeded([...lost, wait]))) lost.push(wait);
  return new Set(lost);
}
