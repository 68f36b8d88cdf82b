import { applySchema, defuse, encode, peek, toErrorRecord } from '@drover/core';
import type { ErrorRecord, Schema, Settled, StepRecord } from '@drover/core';
import { noteFailure, noteObstacle } from '../run/failure.js';
import type { WorkflowRun } from '../run/run.js';
import type { Store } from '../run/store.js';
import { orderOf, type Asked, type Playback } from './playback.js';
import { Records } from './records.js';

/** The entry that says how the function ended. From then on it is not asked again, whatever its code has become. */
export const ENDING = 'end';
export const UNDOING = 'at';
/** How many errors around and within the function's own are looked at. */
const MAX_RELATED = 1000;

export interface FunctionEnding {
  /** Encoded. */
  result?: string;
  error?: ErrorRecord;
  /** The steps whose errors are in the function's, or led to nothing but its end. */
  culprits?: string[];
  /** The function asked for nothing more after it was given any record with an order above this. */
  after?: number;
}

/** A result that cannot be stored fails the run, so it has to be found while the steps can still be undone. */
export async function toEnding(
  run: WorkflowRun,
  playback: Playback,
  output: Schema | undefined,
): Promise<FunctionEnding> {
  const outcome = playback.outcome as Settled;
  try {
    if (!outcome.ok) throw outcome.error;
    const result = await applySchema(output, outcome.value, `result of workflow "${run.plan.name}"`);
    return { result: encode(result, 'The result', run.maxDataSize) };
  } catch (thrown) {
    const error = defuse(thrown);
    return { error: toErrorRecord(error), culprits: findCulprits(error, playback), after: playback.lastAskedAfter };
  }
}

/** Stages an ending that is an error, the step that the run failed at, and whether it can go on there. */
export async function noteFailed(store: Store, ending: FunctionEnding, playback: Playback): Promise<void> {
  const failures = [...playback.asked.values()].filter(({ record }) => record?.error);
  failures.sort((a, b) => orderOf(a) - orderOf(b));
  const isForgotten = ({ request, record }: Asked) => runsAgain(ending, request.name, record as StepRecord);
  const idle = failures.filter((failure) => failure.isUnheeded && !isForgotten(failure));
  for (const { request } of await findDeadEnds(playback, idle)) ending.culprits?.push(request.name);
  const forgotten = failures.filter(isForgotten);
  const sequel = await findSequel(playback, forgotten);
  const [nearest] = ending.culprits ?? [];
  store.write(ENDING, ending);
  noteFailure(store, (nearest === undefined ? forgotten[0] : playback.asked.get(nearest))?.record?.trace);
  if (sequel) noteObstacle(store, `the function went on from the failure to the step "${sequel.request.name}"`);
}

/** The latest of these failures that no step has followed from, as in a last `Promise.allSettled`. */
async function findDeadEnds(playback: Playback, failures: Asked[]): Promise<Asked[]> {
  let [low, high] = [0, failures.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if ((await playback.following(failures.slice(middle))).length > 0) low = middle + 1;
    else high = middle;
  }
  return failures.slice(low);
}

/** A step that a failure has led to, as in a `catch` or `finally`. It may be the function's own compensation. */
async function findSequel(playback: Playback, failures: Asked[]): Promise<Asked | undefined> {
  const [first] = failures;
  if (!first || orderOf(first) > playback.lastAskedAfter) return undefined;
  const acts = ({ request }: Asked) => ['step', 'call', 'fanOut'].includes(request.type);
  return (await playback.following(failures)).find((step) => step.askedAfter >= orderOf(first) && acts(step));
}

/** Whether a step that has settled is tried again if the run goes on. A failure that the function got past stands. */
export function runsAgain({ culprits = [], after = Infinity }: FunctionEnding, name: string, record: StepRecord) {
  return record.error !== undefined && (record.order > after || culprits.includes(name));
}

export function reopenFunction(store: Store): void {
  const [ending, records] = [store.read<FunctionEnding>(ENDING) ?? {}, new Records(store)];
  for (const [name, record] of records.entries()) if (runsAgain(ending, name, record)) records.remove(name);
  store.remove(ENDING);
  store.remove(UNDOING);
}

function findCulprits(error: unknown, { origins }: Playback): string[] {
  const related = new Set([error]);
  const names: string[] = [];
  for (const one of related) {
    if (typeof one !== 'object' || one === null) continue;
    const [name, inner] = [origins.get(one), peek(one, 'errors')];
    if (name !== undefined) names.push(name);
    if (related.size > MAX_RELATED) continue;
    for (const other of [peek(one, 'cause'), ...(Array.isArray(inner) ? inner : [])]) related.add(other);
  }
  return names;
}
