// The tasks whose result is awaited also emit, and are watched: what each side does, and the rule that judges them.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Producer, TaskContext } from 'drovermq';

export const VALUES_PER_RUN = 6;

/** What a watcher got: each value as its `run` and its number within that, and last the final state or an error's code. */
export interface Watched {
  values: [run: number, number: number][];
  end: string;
  wasCut?: boolean;
}

/** Some values go in one write and some in the next, so that a fault can come between them. */
export async function emitValues({ emit }: TaskContext): Promise<void> {
  for (let number = 0; number < VALUES_PER_RUN; number++) {
    if (number % 2 === 0) await sleep(20);
    void emit(number);
  }
}

/** Leaves halfway, and goes on from its cursor, as a page that reconnects does. */
export async function watchValues(producer: Producer, id: string, patience: number): Promise<Watched> {
  const watched: Watched = { values: [], end: '' };
  const signal = AbortSignal.timeout(patience);
  let after: string | undefined;
  try {
    while (!watched.end) {
      for await (const event of producer.watch(id, { after, signal })) {
        after = event.cursor;
        if (event.type === 'truncated') watched.wasCut = true;
        if (event.type === 'state' && (event.state === 'completed' || event.error)) watched.end = event.state;
        if (event.type === 'output' && watched.values.push([event.run, event.value as number]) === 3) break;
      }
    }
  } catch (error) {
    watched.end = String((error as { code?: string }).code ?? error);
  }
  return watched;
}

/** Each run's values count up from 0, a later run follows an earlier one, and the last run's are all there. */
export function isWholeOutput({ values, end, wasCut }: Watched, { mayBeUndone = false, mayBeFull = false }): boolean {
  if (end !== 'completed' || (wasCut && !mayBeFull)) return false;
  // A failover can take values away before a watcher has read them, and give a run's number to the next.
  if (mayBeUndone) return true;
  const follows = ([run, number]: [number, number], index: number) => {
    const [lastRun = 0, lastNumber = 0] = values[index - 1] ?? [];
    return run === lastRun ? number === lastNumber + 1 : run > lastRun && number === 0;
  };
  return values.every(follows) && (wasCut || values.at(-1)?.[1] === VALUES_PER_RUN - 1);
}
