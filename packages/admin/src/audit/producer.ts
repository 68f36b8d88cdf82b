import { DroverError, queueName, type AnyTask, type Producer, type QueueRef } from '@drover/core';
import type { Admin } from '../api/admin.js';
import { taskChange } from './changes.js';
import { GrowingEntry, type Account, type Change, type Recorder } from './recorder.js';

type Task = AnyTask | string;
type Options = { queue?: QueueRef; name?: string } | undefined;

/** The command and the server use none of the others to write. */
type Unrecorded = 'get' | 'data' | 'result' | 'watch' | 'children' | 'newId' | 'prepare' | 'enqueuePrepared' | 'close';

/** What the log says of each thing that an operator sends. Never an input or a signal's value. */
export function sendingsOf(admin: Admin) {
  return {
    enqueue: (task: Task, _: unknown, options: Options) => enqueued(task, options),
    enqueueIn: (_: unknown, task: Task, __: unknown, options: Options) => enqueued(task, options),
    enqueueAt: (_: unknown, task: Task, __: unknown, options: Options) => enqueued(task, options),
    fanOut: (task: Task, _: unknown, options: Options) => enqueued(task, options),
    enqueueEvery: (recurrence: unknown, task: Task, _: unknown, options: Options): Change<string> => ({
      ...enqueued(task, options),
      targetOf: (id) => options?.name ?? id,
      facts: () => ({ after: { task: nameOf(task), recurrence } }),
    }),
    enqueueMany: (task: Task, _: unknown, options: Options): Change<string[]> => ({
      ...placeOf(task, options),
      facts: (ids) => ({ count: ids.length }),
    }),
    signal: (id: string, signal: string): Change<unknown> => ({ ...taskChange(admin, id), facts: () => ({ signal }) }),
    dequeue: (id: string): Change<string> => ({
      ...taskChange(admin, id),
      facts: (outcome) => ({ outcome }),
      wasMade: (outcome) => outcome === 'cancelled' || outcome === 'cancelling',
    }),
  } satisfies Record<Exclude<keyof Producer, Unrecorded>, unknown>;
}

function enqueued(task: Task, options: Options): Change<string> {
  return { ...placeOf(task, options), targetOf: (id) => id, facts: () => ({ task: nameOf(task) }) };
}

const nameOf = (task: Task) => (typeof task === 'string' ? task : task.name);

const wasCutShort = (error: unknown) => error instanceof DroverError && Boolean(error.written);

function placeOf(task: Task, options: Options) {
  const queue = options?.queue ?? (typeof task === 'string' ? undefined : task.queue);
  return { target: nameOf(task), queue: queue === undefined ? undefined : queueName(queue), wasCutShort };
}

/** One run of the command enqueues under one name, and is one entry however many rows it reads. */
export class EnqueueTally {
  private count = 0;
  private first: { entry: GrowingEntry; change: Change<string> } | undefined;

  async add(recorder: Recorder, id: string, describe: () => Change<string>): Promise<void> {
    this.count++;
    if (this.first) return this.first.entry.saveIfDue(this.account);
    const { entry, change } = (this.first = { entry: new GrowingEntry(recorder), change: describe() });
    await entry.save({ target: id, queue: change.queue, detail: { task: change.target } });
  }

  async finish(): Promise<void> {
    if (this.count > 1) await this.first?.entry.save(this.account());
  }

  private readonly account = (): Account => {
    const { target = '', queue } = this.first?.change ?? {};
    return { target, queue, detail: { count: this.count } };
  };
}
