import { createHash } from 'node:crypto';
import { BaseContext, checkFunction, checkpointIn, decode, DroverError, encode } from '@drover/core';
import { fromErrorRecord, outletOf, type Checkpoint, type Meta } from '@drover/core';
import type { Draft } from '../data/draft.js';
import type { UndoContext } from '../step-context.js';
import type { Attempt } from './attempt.js';
import type { TryState } from './place.js';

const copyOf = (value: unknown, name: string) =>
  typeof value === 'object' ? decode(encode(value, name, Infinity)) : value;

/** The `ctx` of a step: what it adds to a task's, and the members that are its own. */
export class AttemptContext<Value> extends BaseContext implements UndoContext {
  readonly error: Error | undefined;
  readonly stepCompleted: boolean;
  readonly #attempt: Attempt<Value>;
  // Copies, so that no attempt sees what another did to them.
  #input: unknown;
  #meta: Meta | undefined;
  #item: unknown;
  #key: unknown;

  constructor(attempt: Attempt<Value>) {
    const { visit, activity, state } = attempt;
    super(visit.run.ctx.port, state.attempt, activity.policy.attempts);
    this.#attempt = attempt;
    this.error = visit.error && fromErrorRecord(visit.error);
    this.stepCompleted = activity.undoes?.completed as boolean;
  }

  get input(): unknown {
    return (this.#input ??= this.#attempt.visit.run.input.original.copy(this.#attempt.takesProxies));
  }

  get meta(): Meta {
    return (this.#meta ??= this.#attempt.visit.run.meta.copy(this.#attempt.takesProxies) as Meta);
  }

  get data(): UndoContext['data'] {
    return this.#draft.get('data') as UndoContext['data'];
  }

  set data(value) {
    this.#draft.set('data', value);
  }

  get update(): UndoContext['update'] {
    return (change) =>
      void this.#attempt.updates.push(checkFunction(change, 'The argument of ctx.update') as () => void);
  }

  get snapshot(): UndoContext['snapshot'] {
    return () => copyOf(this.data, 'ctx.data') as UndoContext['data'];
  }

  get currentIteration(): unknown {
    return (this.#item ??= copyOf(this.#attempt.visit.iteration?.item, 'ctx.currentIteration'));
  }

  get currentKey(): unknown {
    return (this.#key ??= copyOf(this.#attempt.visit.iteration?.key, 'ctx.currentKey'));
  }

  get idempotencyKey(): string {
    return this.#keyFor(this.#attempt.activity.role);
  }

  get stepIdempotencyKey(): string {
    return this.#keyFor(this.#attempt.activity.undoes?.role ?? 'step');
  }

  override get signal(): AbortSignal {
    return this.#attempt.abortable.signal;
  }

  get cancel(): UndoContext['cancel'] {
    return (reason) => {
      if (!this.#attempt.over) this.#attempt.visit.run.cancel(reason);
    };
  }

  override get emit(): UndoContext['emit'] {
    const attempt = this.#attempt;
    return (value) =>
      attempt.over ? Promise.resolve() : outletOf(this.port).emit(value, this.attempt, attempt.visit.path);
  }

  override get checkpoint(): Checkpoint {
    const { state, visit } = this.#attempt;
    const setCheckpoint = async (checkpoint: string) => {
      if (this.#attempt.over) {
        throw new DroverError('LEASE_LOST', `This attempt at "${visit.path}" is over. Stop its work.`);
      }
      if (checkpoint !== state.checkpoint) visit.cursor.track(Object.assign(state, { checkpoint }));
      await visit.run.store.flush();
    };
    return checkpointIn({ setCheckpoint, readCheckpoint: async () => state.checkpoint ?? '' }, visit.run.maxDataSize);
  }

  get #draft(): Draft {
    return (this.#attempt.draft ??= this.#attempt.visit.run.data.draft());
  }

  #keyFor(role: string): string {
    const { run, path, cursor } = this.#attempt.visit;
    const { generation } = this.#attempt.activity.undoes ?? cursor.state<TryState>();
    const life = generation ? `${run.header.restarts}.${generation}` : run.header.restarts;
    const identity = [this.queue, this.id, life, role, path].join('\n');
    return createHash('sha256').update(identity).digest('hex').slice(0, 32);
  }
}
