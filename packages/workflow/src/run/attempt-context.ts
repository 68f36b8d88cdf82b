import { createHash } from 'node:crypto';
import { checkFunction, clip, decode, DroverError, encode, fromErrorRecord } from '@drover/core';
import type { Blobs, Checkpoint, Deps, Meta, Producer } from '@drover/core';
import type { Draft } from '../data/draft.js';
import type { UndoContext } from '../step-context.js';
import type { Activity } from './activity.js';
import type { ActivityState } from './cursor.js';
import type { Visit } from './scope.js';

/** What an attempt shares with its context. */
export interface AttemptParts {
  readonly visit: Visit;
  readonly activity: Pick<Activity<unknown>, 'role' | 'policy' | 'stepCompleted'>;
  readonly state: ActivityState;
  readonly controller: AbortController;
  readonly updates: ((data: unknown) => void)[];
  readonly over: boolean;
  draft: Draft | undefined;
}

const copyOf = (value: unknown, name: string) => decode(encode(value, name, Infinity));

/** The `ctx` of a step. As in a task's, its parts are getters, so that a step pays only for those that it uses. */
export class AttemptContext implements UndoContext {
  readonly id: string;
  readonly task: string;
  readonly queue: string;
  readonly attempt: number;
  readonly maxAttempts: number;
  readonly error: Error | undefined;
  readonly stepCompleted: boolean;
  readonly #parts: AttemptParts;
  // Copies, so that no attempt sees what another did to them.
  #input: unknown;
  #meta: Meta | undefined;
  #item: unknown;
  #key: unknown;

  constructor(parts: AttemptParts) {
    const { visit, activity, state } = (this.#parts = parts);
    const { ctx } = visit.run;
    this.id = ctx.id;
    this.task = ctx.task;
    this.queue = ctx.queue;
    this.attempt = state.attempt;
    this.maxAttempts = activity.policy.attempts;
    this.error = visit.error && fromErrorRecord(visit.error);
    this.stepCompleted = activity.stepCompleted as boolean;
  }

  get input(): unknown {
    return (this.#input ??= this.#parts.visit.run.input.copy(this.#takesProxies));
  }

  get meta(): Meta {
    return (this.#meta ??= this.#parts.visit.run.meta.copy(this.#takesProxies) as Meta);
  }

  get data(): UndoContext['data'] {
    return this.#draft.get('data') as UndoContext['data'];
  }

  set data(value) {
    this.#draft.set('data', value);
  }

  get update(): UndoContext['update'] {
    return (change) => void this.#parts.updates.push(checkFunction(change, 'The argument of ctx.update') as () => void);
  }

  get snapshot(): UndoContext['snapshot'] {
    return () => copyOf(this.data, 'ctx.data') as UndoContext['data'];
  }

  get currentIteration(): unknown {
    const shared = this.#parts.visit.iteration?.item;
    return (this.#item ??= typeof shared === 'object' ? copyOf(shared, 'ctx.currentIteration') : shared);
  }

  get currentKey(): unknown {
    const shared = this.#parts.visit.iteration?.key;
    return (this.#key ??= typeof shared === 'object' ? copyOf(shared, 'ctx.currentKey') : shared);
  }

  get idempotencyKey(): string {
    return this.#keyFor(this.#parts.activity.role);
  }

  get stepIdempotencyKey(): string {
    return this.#keyFor('step');
  }

  get signal(): AbortSignal {
    return this.#parts.controller.signal;
  }

  get cancel(): UndoContext['cancel'] {
    return (reason = 'The run cancelled itself.') => {
      if (!this.#parts.over) this.#parts.visit.run.cancel(clip(String(reason), 1000));
    };
  }

  get checkpoint(): Checkpoint {
    const { state, visit } = this.#parts;
    return {
      get: async <Stored>() => decode(state.checkpoint ?? '') as Stored | undefined,
      set: async (value) => {
        if (this.#parts.over) {
          throw new DroverError('LEASE_LOST', `This attempt at "${visit.path}" is over. Stop its work.`);
        }
        const text = encode(value, 'The checkpoint', visit.run.journal.maxDataSize);
        if (text !== state.checkpoint) visit.cursor.track(Object.assign(state, { checkpoint: text }));
        await visit.run.store.flush();
      },
    };
  }

  get scheduledFor(): Date {
    return new Date(this.#task.scheduledFor);
  }

  get producer(): Producer {
    return this.#task.producer;
  }

  get blobs(): Blobs {
    return this.#task.blobs;
  }

  get deps(): Deps {
    return this.#task.deps;
  }

  get progress(): UndoContext['progress'] {
    return this.#task.progress;
  }

  get log(): UndoContext['log'] {
    return this.#task.log;
  }

  get snooze(): UndoContext['snooze'] {
    return this.#task.snooze;
  }

  get ready(): UndoContext['ready'] {
    return this.#task.ready;
  }

  get #task() {
    return this.#parts.visit.run.ctx;
  }

  get #takesProxies(): boolean {
    const { id, path, run } = this.#parts.visit;
    // Only a path has rounds and indexes.
    return path !== id && !run.header.clones;
  }

  get #draft(): Draft {
    return (this.#parts.draft ??= this.#parts.visit.run.data.draft());
  }

  #keyFor(role: string): string {
    const { run, path } = this.#parts.visit;
    const identity = [this.queue, this.id, run.header.restarts, role, path].join('\n');
    return createHash('sha256').update(identity).digest('hex').slice(0, 32);
  }
}
