import { hasCode, type ChildOutcome } from '@drover/core';
import type { CursorEntry } from '../run/cursor.js';
import { OPEN_PREFIX, PLACE_PREFIX } from '../run/keys.js';
import type { WorkflowRun } from '../run/run.js';
import type { FanOutState } from './fan-out.js';

// A fan-out that was cut short has no result, but some of its children may have done their work. Its undo must find them.

/** What the place of such a step keeps. */
interface CutShort {
  id: string;
  /** If not, the run may have been halted before it opened the fan-out. */
  hasChildren: boolean;
}

/** A second try has a new fan-out, unless the first has completed. */
export function fanOutAfresh(state: Partial<FanOutState>): object {
  const { end, written } = state;
  if (end?.state === 'completed') return state;
  return end?.id ? { cutShort: { id: end.id, hasChildren: Boolean(written) } satisfies CutShort } : {};
}

/** The outcomes of the fan-out of step `name`, for its undo. They can be read more than once. */
export function childrenToUndo(run: WorkflowRun, name: string, result: unknown): AsyncIterable<ChildOutcome> {
  const place = run.store.read<CursorEntry>(PLACE_PREFIX + OPEN_PREFIX + name);
  const { cutShort } = (place?.state ?? {}) as { cutShort?: CutShort };
  const fanOut = result ? { id: (result as { id: string }).id, hasChildren: true } : cutShort;
  return {
    async *[Symbol.asyncIterator]() {
      try {
        if (fanOut) yield* run.ctx.producer.children(fanOut.id);
      } catch (error) {
        if (fanOut?.hasChildren || !hasCode(error, 'NOT_FOUND')) throw error;
      }
    },
  };
}
