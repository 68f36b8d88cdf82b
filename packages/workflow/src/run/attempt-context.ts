import { createHash } from 'node:crypto';
import {
  BaseContext,
  checkFunction,
  checkpointIn,
  clip,
  decode,
  DroverError,
  encode,
  fromErrorRecord,
} from '@drover/core';
import type { Abortable, Checkpoint, Meta } from '@drover/core';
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
  readonly abortable: Abortable;
  readonly updates: ((data: unknown) => void)[];
  readonly over: boolean;
  draft: Draft | undefined;
}

const copyOf = (value: unknown, name: string) => decode(encode(value, name, Infinity));

/** The `ctx` of a step: what it adds to a task's, and the members that are its own. */
export class AttemptContext extends BaseContext implements UndoContext {
  readonly error: Error | undefined;
  readonly stepCompleted: boolean;
  readonly #parts: AttemptParts;
  // Copies, so that no attempt sees what another did to them.
  #input: unknown;
  #meta: Meta | undefined;
  #item: unknown;
  #key: unknown;

  constructor(parts: AttemptParts) {
    const { visit, activity, state } = parts;
    super(visit.run.ctx.port, state.attempt, activity.policy.attempts);
    this.#parts = parts;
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

  override get signal(): AbortSignal {
    return this.#parts.abortable.signal;
  }

  get cancel(): UndoContext['cancel'] {
    return (reason = 'The run cancelled itself.') => {
      if (!this.#parts.over) this.#parts.visit.run.cancel(clip(String(reason), 1000));
    };
  }

  override get checkpoint(): Checkpoint {
    const { state, visit } = this.#parts;
    const setCheckpoint = async (checkpoint: string) => {
      if (this.#parts.over) {
        throw new DroverError('LEASE_LOST', `This attempt at "${visit.path}" is over. Stop its work.`);
      }
      if (checkpoint !== state.checkpoint) visit.cursor.track(Object.assign(state, { checkpoint }));
      await visit.run.store.flush();
    };
    return checkpointIn({ setCheckpoint, readCheckpoint: async () => state.checkpoint ?? '' }, visit.run.maxDataSize);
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
