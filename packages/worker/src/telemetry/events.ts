export interface TaskEvent {
  id: string;
  task: string;
  queue: string;
  attempt: number;
}

export interface NodeEvent {
  id: string;
  name: string;
}

/**
 * An event about a task's end comes once Redis has recorded it. `duration` is the run's, in milliseconds. At a workflow's
 * end, that is the whole run's, with its waits.
 */
export interface WorkerEvents {
  'task:started': TaskEvent;
  'task:completed': TaskEvent & { result: unknown; duration: number };
  /** For good: no attempt follows. */
  'task:failed': TaskEvent & { error: Error; duration: number };
  'task:retrying': TaskEvent & { error: Error; duration: number; delay: number };
  'task:cancelled': TaskEvent & { duration: number };
  'worker:started': NodeEvent & { queues: string[]; concurrency: number };
  /** Nothing is running, and nothing is ready in its queues. */
  'worker:idle': NodeEvent;
  'worker:stopped': NodeEvent;
}
