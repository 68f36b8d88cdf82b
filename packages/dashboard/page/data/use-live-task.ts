import type { TaskInfo, TaskState, TruncatedEvent, WatchEvent } from '@drover/core';
import { useEffect, useRef, useState } from 'preact/hooks';
import type { Wire } from './request.js';
import { refresh } from './use-load.js';
import { isEnd, watchTask } from './watch.js';

/** Of the output's text. More would stall the page. */
const MAX_SHOWN = 100_000;

export interface Output {
  text: string;
  /** Its beginning is not in `text`. */
  isClipped?: boolean;
  truncation?: TruncatedEvent['reason'];
  /** The step and the attempt that made the latest value. */
  source?: string;
}

interface Live {
  output: Output;
  cursor?: string;
  latest: { state?: TaskState; progress?: unknown };
}

/** A loaded task with what has happened to it since, and its output. The caller must be keyed by the task's id. */
export function useLiveTask(task: Wire<TaskInfo>): [Wire<TaskInfo>, Output] {
  const [live, show] = useState<Live>({ output: { text: '' }, latest: {} });
  const known = useRef(live);
  // A browser has only six connections to a server, for all its tabs.
  const isWanted = useIsVisible() && !task.series;

  useEffect(() => {
    if (!isWanted) return;
    const leaving = new AbortController();
    void (async () => {
      for await (const events of watchTask(task.id, known.current.cursor, leaving.signal)) {
        if (leaving.signal.aborted) return;
        show((known.current = events.reduce(withEvent, known.current)));
        if (!task.finishedAt && events.some(isEnd)) refresh();
      }
    })();
    return () => {
      leaving.abort();
      known.current = { ...known.current, latest: {} };
    };
    // A retry changes `finishedAt`, and the watch then goes on past the end.
  }, [task.id, task.finishedAt, isWanted]);

  return [task.finishedAt ? task : ({ ...task, ...known.current.latest } as Wire<TaskInfo>), live.output];
}

function withEvent({ output, latest }: Live, event: WatchEvent): Live {
  const { cursor } = event;
  switch (event.type) {
    case 'output':
      return { cursor, latest, output: withValue(output, event) };
    case 'truncated':
      return { cursor, latest, output: { ...output, truncation: event.reason } };
    case 'progress':
      return { cursor, output, latest: { ...latest, progress: event.progress } };
    case 'state':
      // An end is shown once the task has loaded again, with all that comes with it.
      return { cursor, output, latest: isEnd(event) ? latest : { ...latest, state: event.state } };
  }
}

/** Pieces of text run on, as a model's tokens do. */
function withValue(output: Output, { value, path, attempt, run }: Extract<WatchEvent, { type: 'output' }>): Output {
  const source = `${run} ${attempt} ${path}`;
  const isNewSource = source !== output.source && (output.source !== undefined || path !== undefined);
  const heading = isNewSource ? `— ${path === undefined ? 'Started again' : path}, attempt ${attempt} —\n` : '';
  const needsLine = (isNewSource || typeof value !== 'string') && output.text !== '' && !output.text.endsWith('\n');
  const piece = typeof value === 'string' ? value : `${JSON.stringify(value)}\n`;
  const text = output.text + (needsLine ? '\n' : '') + heading + piece;
  if (text.length <= MAX_SHOWN) return { ...output, source, text };
  return { ...output, source, text: text.slice(-MAX_SHOWN / 2), isClipped: true };
}

function useIsVisible(): boolean {
  const [isVisible, setIsVisible] = useState(!document.hidden);
  useEffect(() => {
    const update = () => setIsVisible(!document.hidden);
    document.addEventListener('visibilitychange', update);
    return () => document.removeEventListener('visibilitychange', update);
  }, []);
  return isVisible;
}
