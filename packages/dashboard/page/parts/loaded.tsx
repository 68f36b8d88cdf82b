import type { ComponentChildren } from 'preact';
import { ApiError } from '../data/request.js';
import { refresh, type Load } from '../data/use-load.js';
import { Unopened } from './hidden-data.js';

interface LoadedProps<Value> {
  load: Load<Value>;
  /** For example "the schedules". */
  what: string;
  children: (value: Value) => ComponentChildren;
}

/** Shows a value once it is there, and never passes off a failure as an empty or a current one. */
export function Loaded<Value>({ load: { value, error }, what, children }: LoadedProps<Value>) {
  if (error instanceof ApiError && error.code === 'NO_SECRET') return <Unopened why="encrypted" />;
  return (
    <>
      {error && (
        <div class="notice bad" role="alert">
          <span>
            <strong>{value === undefined ? `Could not load ${what}.` : 'What you see is out of date.'}</strong>{' '}
            {error.message}
          </span>
          <button onClick={refresh}>Try again</button>
        </div>
      )}
      {value === undefined && !error && (
        <p class="empty" role="status">
          Loading {what}…
        </p>
      )}
      {value !== undefined && children(value)}
    </>
  );
}
