import type { TaskState } from '../data/task-info.js';
import type { TaskEnd } from '../enqueue/sink.js';
import type { OutputEvent, TruncatedEvent } from './events.js';

// A task's feed is what `watch` reads: its output, and beside that its latest state and progress.

/** An event whose value is still text from `encode`. */
export type FeedEntry = OutputEvent<string> | TruncatedEvent;

export interface FeedStatus {
  /** Absent for a prepared task that was dequeued before it arrived. */
  task?: string;
  /** Absent if the task was removed before its end was known, and only its output is left. */
  state?: TaskState;
  /** Text from `encode`. */
  progress?: string;
  /** It has emitted, and nothing of that is stored. */
  missing?: Extract<TruncatedEvent['reason'], 'memory' | 'dropped'>;
}

export interface FeedRequest {
  id: string;
  /** A cursor's place. */
  after: string;
  /** What the watcher knows. With it, the answer waits until there is something new. */
  seen?: Pick<FeedStatus, 'state' | 'progress' | 'missing'>;
}

export interface FeedPage extends FeedStatus {
  entries: FeedEntry[];
  /** More entries are stored already. */
  hasMore?: boolean;
  /** Only on the last page. */
  end?: TaskEnd & { at: number };
}
