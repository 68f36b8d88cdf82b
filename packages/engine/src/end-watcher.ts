import { nextTurn, isUnanswered, Routine, type ErrorRecord, type FinalState } from '@drover/core';
import type { Engine } from './engine.js';
import type { Shard, TaskAddress } from './layout.js';
import type { Notice } from './mailbox.js';
import { script } from './script.js';
import { storedError } from './task-reader.js';

export interface TaskEnd {
  state: FinalState;
  /** Text from `encode`. */
  result?: string;
  error?: ErrorRecord;
}

/** Told once: how the task ended, `undefined` if there is no such task in that shard, or an error if Redis refused to say. */
export type EndListener = (end: TaskEnd | Error | undefined) => void;

type Answer = boolean | [state: FinalState, result: string | false, error: string | false, reason: string | false];

const watch = script<Answer[]>('watch');
const REREAD_EVERY = 2000;
const IDS_PER_CALL = 500;

/** Waits for tasks to end. A notice brings the news; reading again covers lost notices and stock workers. */
export class EndWatcher {
  private readonly shards = new Map<
    string,
    { shard: Shard; listeners: Map<string, Set<EndListener>>; unasked: string[] }
  >();
  private readonly rereading: Routine;
  private stopListening: (() => void) | undefined;
  private subscribed = false;
  private askScheduled = false;

  constructor(private readonly engine: Engine) {
    const { logger } = engine;
    this.rereading = new Routine({
      purpose: 'read results',
      logger,
      every: REREAD_EVERY,
      runOnce: () => this.ask('all'),
    });
  }

  /** Returns the function that stops watching. */
  watch({ shard, jobId }: TaskAddress, listener: EndListener): () => void {
    this.stopListening ??= this.listen();
    const watched = this.shards.get(shard.own) ?? {
      shard,
      listeners: new Map<string, Set<EndListener>>(),
      unasked: [],
    };
    const listeners = watched.listeners.get(jobId) ?? new Set();
    this.shards.set(shard.own, watched);
    watched.listeners.set(jobId, listeners.add(listener));
    watched.unasked.push(jobId);
    this.askSoon();
    return () => {
      if (listeners.delete(listener) && listeners.size === 0) watched.listeners.delete(jobId);
    };
  }

  /** Tells everyone who is still waiting `reason`. */
  close(reason: Error): void {
    this.stopListening?.();
    void this.rereading.stop();
    for (const [own, { listeners }] of this.shards) listeners.forEach((_, jobId) => this.tell(own, jobId, reason));
  }

  private listen(): () => void {
    this.rereading.start(REREAD_EVERY);
    return this.engine.mailbox.listen(this.engine.id, {
      onNotice: (notice: Notice) => {
        if (notice.type === 'ended') this.tell(notice.shard, notice.jobId, notice);
        if (notice.type === 'moved') this.tell(notice.shard, notice.jobId, undefined);
      },
      onSubscribed: () => {
        this.subscribed = true;
        this.rereading.wake();
      },
    });
  }

  private askSoon(): void {
    // Until the first subscription, a notice could be missed, and with it a result that is not kept.
    if (this.askScheduled || !this.subscribed) return;
    this.askScheduled = true;
    nextTurn(() => {
      this.askScheduled = false;
      void this.ask('new');
    });
  }

  private async ask(which: 'all' | 'new'): Promise<void> {
    const calls = [...this.shards.values()].map(async ({ shard, listeners, unasked }) => {
      const fresh = unasked.splice(0);
      const ids = which === 'all' ? [...listeners.keys()] : fresh;
      for (let at = 0; at < ids.length; at += IDS_PER_CALL) {
        await this.askShard(shard, ids.slice(at, at + IDS_PER_CALL));
      }
    });
    await Promise.all(calls);
  }

  private async askShard(shard: Shard, ids: string[]): Promise<void> {
    try {
      const answers = await this.engine.run(watch, shard, { ids, client: this.engine.id });
      // The notice of a task that was not kept travels on another connection. Let it be read first.
      if (answers.includes(false)) await new Promise<void>(nextTurn);
      ids.forEach((jobId, index) => {
        const answer = answers[index];
        if (answer !== true) this.tell(shard.own, jobId, answer ? toTaskEnd(answer) : undefined);
      });
    } catch (error) {
      // An outage is waited out.
      if (!isUnanswered(error)) ids.forEach((jobId) => this.tell(shard.own, jobId, error as Error));
    }
  }

  private tell(own: string, jobId: string, end: Parameters<EndListener>[0]): void {
    const listeners = this.shards.get(own)?.listeners;
    const waiting = [...(listeners?.get(jobId) ?? [])];
    listeners?.get(jobId)?.clear();
    listeners?.delete(jobId);
    for (const listener of waiting) listener(end);
  }
}

function toTaskEnd([state, result, error, reason]: Exclude<Answer, boolean>): TaskEnd {
  return { state, result: result || '', error: storedError(error || undefined, reason === false ? undefined : reason) };
}
