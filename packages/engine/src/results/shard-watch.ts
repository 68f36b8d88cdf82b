import { isUnanswered, nextTurn, type FinalState, type TaskEnd } from '@drover/core';
import { openEnd } from '../encryption/tasks.js';
import type { Engine } from '../engine.js';
import { redisKey } from '../layout/keys.js';
import type { Shard } from '../layout/shards.js';
import { script } from '../scripts/script.js';
import { storedError } from '../tasks/task-reader.js';

export interface EndListener {
  /** Told the task's name, before its end. */
  onName(name: string): void;
  /** Told now and then, if the task is a fan-out that has not ended. */
  onFanOut?(): void;
  /** Told once: how the task ended, `undefined` if there is no such task in that shard, or why that cannot be read. */
  onEnd(end: TaskEnd | Error | undefined): void;
}

type Text = string | false;
type Answer = false | [name: string, state?: FinalState | false, result?: Text, error?: Text, reason?: Text];

interface Watched {
  listeners: Set<EndListener>;
  name?: string;
  /** A notice that has overtaken the answer with the name. */
  noticed?: TaskEnd;
}

const watch = script<Answer[]>('results/watch');
const IDS_PER_CALL = 500;
/** A result of this size is not left in Redis until the next call. */
const LARGE_RESULT = 64 * 1024;

/** The tasks of one shard whose end is awaited. It makes one call at a time, so that no result is on its way twice. */
export class ShardWatch {
  private readonly watched = new Map<string, Watched>();
  private readonly unasked = new Set<string>();
  /** Tasks whose outcome Redis need no longer hold for this client. */
  private readonly done = new Set<string>();
  /** Those of them whose end was never heard, as after a timeout. A new wait takes over from the old. */
  private readonly abandoned = new Set<string>();
  private asking: Promise<void> | undefined;
  private hasBox = false;

  constructor(
    private readonly engine: Engine,
    private readonly shard: Shard,
  ) {}

  /** Returns the function that stops watching. */
  add(jobId: string, listener: EndListener): () => void {
    const watched = this.watched.get(jobId) ?? { listeners: new Set() };
    this.watched.set(jobId, watched);
    watched.listeners.add(listener);
    if (watched.name !== undefined) listener.onName(watched.name);
    if (this.abandoned.delete(jobId)) this.done.delete(jobId);
    this.ask(jobId);
    return () => {
      if (!watched.listeners.delete(listener) || watched.listeners.size > 0) return;
      this.forget(jobId);
      if (this.done.has(jobId)) this.abandoned.add(jobId);
    };
  }

  ask(jobId: string): void {
    if (this.watched.has(jobId)) this.unasked.add(jobId);
    else this.done.add(jobId);
    this.askSoon();
  }

  askAll(): void {
    for (const jobId of this.watched.keys()) this.unasked.add(jobId);
    if (this.unasked.size + this.done.size > 0) this.askSoon();
  }

  onNotice(jobId: string, end: TaskEnd): void {
    const watched = this.watched.get(jobId);
    if (watched && watched.name === undefined) watched.noticed = end;
    else this.tell(jobId, end);
  }

  tell(jobId: string, end: TaskEnd | Error | undefined): void {
    const watched = this.watched.get(jobId);
    const listeners = [...(watched?.listeners ?? [])];
    watched?.listeners.clear();
    this.forget(jobId);
    const told = listeners.length > 0 && end && !(end instanceof Error) ? this.open(end) : end;
    for (const listener of listeners) listener.onEnd(told);
  }

  /** Tells everyone who is still waiting `reason`, and frees what Redis holds for them if it answers in a moment. */
  async close(reason: Error): Promise<void> {
    for (const jobId of this.watched.keys()) this.tell(jobId, reason);
    this.done.clear();
    const { connection, id } = this.engine;
    if (!this.hasBox || !connection.isReady) return;
    await connection.send((client) => client.unlink(redisKey(this.shard, 'resultBox', id)), 500).catch(() => {});
  }

  private open(end: TaskEnd): TaskEnd | Error {
    try {
      return openEnd(this.engine.cipher, end);
    } catch (unreadable) {
      return unreadable as Error;
    }
  }

  private forget(jobId: string): void {
    this.watched.delete(jobId);
    this.unasked.delete(jobId);
    if (this.hasBox || this.asking) this.done.add(jobId);
  }

  private askSoon(): void {
    this.asking ??= this.askUntilAnswered();
  }

  private async askUntilAnswered(): Promise<void> {
    await new Promise<void>(nextTurn);
    for (let isDue = true; isDue;) {
      const [ids, done] = [take(this.unasked), take(this.done)];
      for (const jobId of done) this.abandoned.delete(jobId);
      try {
        const answers = await this.engine.run(watch, this.shard, { ids, done, client: this.engine.id });
        // The notice of a task that an older worker did not keep travels on another connection. Let it be read first.
        if (answers.includes(false)) await new Promise<void>(nextTurn);
        answers.forEach((answer, index) => this.onAnswer(ids[index] as string, answer));
        for (const jobId of ids.slice(answers.length)) if (this.watched.has(jobId)) this.unasked.add(jobId);
        const wasLarge = answers.some((answer) => answer && (answer[2] || '').length > LARGE_RESULT);
        isDue = this.unasked.size > 0 || this.done.size >= IDS_PER_CALL || wasLarge;
      } catch (error) {
        // An outage is waited out: `askAll` comes again.
        if (isUnanswered(error)) done.forEach((jobId) => this.watched.has(jobId) || this.done.add(jobId));
        else ids.forEach((jobId) => this.tell(jobId, error as Error));
        isDue = !isUnanswered(error) && this.unasked.size > 0;
      }
    }
    this.asking = undefined;
  }

  private onAnswer(jobId: string, answer: Answer): void {
    const watched = this.watched.get(jobId);
    if (answer && !answer[1]) this.hasBox = true;
    if (!watched) return;
    if (!answer) return this.tell(jobId, watched.noticed);
    const [name, state, result, error, reason] = answer;
    watched.name = name;
    for (const listener of watched.listeners) listener.onName(name);
    if (state) {
      this.tell(jobId, {
        state,
        result: result || '',
        error: storedError(error || undefined, reason === false ? undefined : reason),
      });
    } else if (watched.noticed) {
      this.tell(jobId, watched.noticed);
    } else if (result === 'fan-out') {
      // One is enough, however many wait.
      [...watched.listeners][0]?.onFanOut?.();
    }
  }
}

/** Removes the first of `ids`, as many as one call takes. */
function take(ids: Set<string>): string[] {
  const taken: string[] = [];
  for (const id of ids) {
    ids.delete(id);
    if (taken.push(id) === IDS_PER_CALL) break;
  }
  return taken;
}
