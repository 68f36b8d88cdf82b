import { createContext, type ComponentChildren } from 'preact';
import { useContext } from 'preact/hooks';
import { ApiError } from '../data/request.js';
import { refresh, type Load } from '../data/use-load.js';
import { Unopened } from './hidden-data.js';
import { useIsFirstToTell } from './once.js';

interface LoadedProps<Value> {
  load: Load<Value>;
  /** For example "the schedules". */
  what: string;
  children: (value: Value) => ComponentChildren;
}

/** How many loads this one lies within. The outermost of those that an outage stops says so for all. */
const Depth = createContext(0);

/** One outage fails each request in words of its own: one was not sent, and another timed out. */
function causeOf(error: Error): string {
  const isOutage = error instanceof ApiError && (error.status === undefined || error.status > 500);
  return isOutage ? 'outage' : error.message;
}

/** Shows a value once it is there, and never passes off a failure as an empty or a current one. */
export function Loaded<Value>({ load: { value, error }, what, children }: LoadedProps<Value>) {
  const depth = useContext(Depth);
  const lacksSecret = error instanceof ApiError && error.code === 'NO_SECRET';
  const tells = useIsFirstToTell(error && !lacksSecret ? causeOf(error) : undefined, depth);
  if (lacksSecret) return <Unopened why="encrypted" />;
  return (
    <Depth.Provider value={depth + 1}>
      {error && tells && (
        <div class="notice bad" role="alert">
          <span>
            <strong>{value === undefined ? `Could not load ${what}.` : 'What you see is out of date.'}</strong>{' '}
            {error.message}
          </span>
          <button onClick={refresh}>Try again</button>
        </div>
      )}
      {value === undefined && error && !tells && <p class="empty">Could not load {what}.</p>}
      {value === undefined && !error && (
        <p class="empty" role="status">
          Loading {what}…
        </p>
      )}
      {value !== undefined && children(value)}
    </Depth.Provider>
  );
}
