import { inspect } from 'node:util';
import { DroverError, messageOf, PutBack, type Capacity, type Emitter, type Logger } from '@drover/core';
import { Deque } from './deque.js';
import type { PoolSettings } from '../options.js';
import type { PoolProcess } from '../processes/pool-process.js';
import type { Roster } from '../processes/roster.js';
import type { PoolEvents } from '../types.js';
import type { Work } from './work.js';

/** Keeps the backlog, and hands its work to the processes that the strategy picks. */
export class Dispatcher implements Capacity {
  private readonly waiting = new Deque<Work>();
  private readonly listeners = new Set<() => void>();
  private isOpen = false;
  private isDispatching = false;
  private lastComplaint: string | undefined;

  constructor(
    private readonly settings: PoolSettings,
    private readonly roster: Pick<Roster, 'processes' | 'failure'>,
    private readonly events: Emitter<PoolEvents>,
    private readonly logger: Logger,
  ) {}

  get backlog(): number {
    return this.waiting.size;
  }

  open(): void {
    this.isOpen = true;
  }

  close(): void {
    this.isOpen = false;
    for (const work of this.waiting.clear()) work.fail(this.stopped());
  }

  submit(work: Work, place: 'front' | 'back' = 'back'): void {
    if (!this.isOpen || work.isAbandoned) return work.fail(this.stopped());
    if (this.roster.failure && work.options.claimed) return refuse(work, this.roster.failure);
    work.onAbort = () => {
      if (!work.isAbandoned) return;
      this.waiting.remove(work);
      work.fail(undefined);
      this.advance();
    };
    this.waiting.add(work, place);
    this.dispatch();
  }

  /** To be called whenever a process may have become able to take work. */
  advance(): void {
    this.dispatch();
    for (const listener of this.listeners) listener();
  }

  refuseBacklog(launchFailure: Error): void {
    for (const work of this.waiting.clear()) refuse(work, launchFailure);
  }

  available(): number {
    if (!this.isOpen || this.waiting.size > 0) return 0;
    const takers = this.takers();
    if (this.settings.strategy.onlyFree || takers.length === 0) return takers.length;
    const running = takers.reduce((sum, process) => sum + process.running, 0);
    return Math.max(0, takers.length + this.settings.maxBacklog - running);
  }

  onAvailable(listener: () => void): () => void {
    this.listeners.add(listener);
    return () => this.listeners.delete(listener);
  }

  private dispatch(): void {
    // A strategy or an event's listener may submit work, which the loop below then finds.
    if (this.isDispatching) return;
    this.isDispatching = true;
    try {
      for (let work = this.waiting.first; work; work = this.waiting.first) {
        const process = this.choose(work);
        if (!process) break;
        this.waiting.remove(work);
        process.start(work);
      }
    } finally {
      this.isDispatching = false;
    }
  }

  private takers(): PoolProcess[] {
    const { onlyFree } = this.settings.strategy;
    const takers = [];
    for (const process of this.roster.processes) {
      if (process.takesWork && (process.free || !onlyFree)) takers.push(process);
    }
    return takers;
  }

  private choose(work: Work): PoolProcess | undefined {
    const takers = this.takers();
    if (takers.length === 0) return undefined;
    let picked;
    try {
      const offered = takers.map((process) => process.describe());
      picked = this.settings.strategy.pick(offered, work.info);
    } catch (cause) {
      return this.overrule(takers, work, `threw: ${messageOf(cause)}`, cause);
    }
    if (picked === undefined) {
      const changeIsComing = [...this.roster.processes].some((process) => !process.takesWork || process.running > 0);
      return changeIsComing ? undefined : this.overrule(takers, work, 'picked no process although all are idle');
    }
    const chosen = takers.find(({ id }) => id === picked?.id);
    if (chosen) return chosen;
    const shown = inspect(picked, { depth: 0, breakLength: Infinity, maxStringLength: 80 });
    return this.overrule(takers, work, `picked ${shown}, which is not one of the processes that it was offered`);
  }

  /** A faulty strategy must not cost work, so the least busy process gets it. */
  private overrule(takers: PoolProcess[], work: Work, fault: string, cause?: unknown): PoolProcess {
    const { strategy, name } = this.settings;
    const message = `Strategy "${strategy.name}" of pool "${name}" ${fault}`;
    const error = new DroverError('INVALID_ARGUMENT', message, { cause });
    if (message !== this.lastComplaint) {
      this.logger.error({ err: error, pool: name }, 'a strategy failed, so the least busy process gets the work');
    }
    this.lastComplaint = message;
    this.events.emit('strategy:failed', { error, work: work.info });
    return takers.reduce((best, next) => (next.running < best.running ? next : best));
  }

  private stopped(): PutBack {
    return new PutBack(`Pool "${this.settings.name}" was stopped.`);
  }
}

function refuse(work: Work, launchFailure: Error): void {
  const { message } = launchFailure;
  const options = { cause: launchFailure };
  work.fail(work.options.claimed ? new PutBack(message, options) : new DroverError('PROCESS_DIED', message, options));
}
