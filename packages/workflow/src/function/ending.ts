import { applySchema, defuse, encode, peek, toErrorRecord } from '@drover/core';
import type { ErrorRecord, Schema, Settled, StepRecord } from '@drover/core';
import { noteFailure, noteObstacle } from '../run/failure.js';
import type { WorkflowRun } from '../run/run.js';
import type { Store } from '../run/store.js';
import type { Playback } from './playback.js';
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
  /** The steps whose errors are in the function's. */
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
export async function noteFailed(store: Store, records: Records, ending: FunctionEnding, playback: Playback) {
  const failed = [...records.entries()].filter(([name, record]) => runsAgain(ending, name, record));
  const [first] = failed.map(([, record]) => record).sort((a, b) => a.order - b.order);
  const hasReacted = first !== undefined && first.order <= (ending.after ?? -1);
  const reaction = hasReacted && (await findReaction(playback, new Map(failed), first.order));
  const [nearest] = ending.culprits ?? [];
  store.write(ENDING, ending);
  noteFailure(store, (nearest === undefined ? first : records.get(nearest))?.trace);
  if (reaction) noteObstacle(store, `the function has reacted to the failure with the step "${reaction}"`);
}

/** A step that ran only because of the failure, as in a `catch` or `finally`. It is the function's compensation. */
async function findReaction(playback: Playback, failed: Map<string, StepRecord>, since: number) {
  const { asked } = await playback.without(failed.keys());
  for (const [name, { record }] of playback.asked) {
    const hadEffect = (record?.type === 'step' || record?.type === 'call') && record.order > since;
    if (hadEffect && !asked.has(name) && !failed.has(name)) return name;
  }
  return undefined;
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
