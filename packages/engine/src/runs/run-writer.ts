import { nextTurn, deferred, isUnanswered, pause, type Deferred } from '@drover/core';
import type { Claim } from '../claim/claim.js';
import type { PrintedPiece } from '../encryption/printed.js';
import type { Engine } from '../engine.js';
import { asRefused } from '../feeds/entries.js';
import type { Shard } from '../layout/shards.js';
import { bytesIn, countThatFit } from '../scripts/call-size.js';
import { ReplyStagger } from '../scripts/reply-stagger.js';
import { script } from '../scripts/script.js';

/** What a running task has to write, as runs/lua/write.lua reads it. Later values replace or extend earlier ones. */
export interface RunWrite {
  /** Entries of its output. */
  emitted?: string[];
  progress?: string;
  logs?: string[];
  stdout?: string | PrintedPiece;
  stderr?: string | PrintedPiece;
  checkpoint?: string;
  changes?: object[];
  /** It is a suspect, and now runs in a group of this size. If that is 1, a lost lease is its own doing. */
  trial?: number;
  /** It has made progress, which clears that suspicion. */
  survived?: boolean;
}

interface Entry {
  write: RunWrite;
  done: Deferred<boolean>;
}

const write = script<{ held: boolean[]; posted: boolean }>('runs/write');
const MAX_RUNS_PER_CALL = 250;
const MAX_EMITTED_PER_CALL = 5000;
const MAX_CALLS = 2;
/** From this size a lone call goes as two halves, so that Node and Redis work at once. */
const SPLIT_FROM = 16;

/** Gathers the writes of a shard's running tasks. A task is in one call at a time, which keeps its writes in order. */
export class RunWriter {
  private readonly pending = new Map<Claim, Entry>();
  private readonly inFlight = new Set<Claim>();
  private readonly stagger = new ReplyStagger();
  private calls = 0;
  private isScheduled = false;
  private batch = 0;

  constructor(
    readonly engine: Engine,
    private readonly shard: Shard,
    private readonly onPosted: () => void,
  ) {}

  /** Lets `change` add to the task's next write. Resolves, however long an outage lasts, with whether it had its lease. */
  write(claim: Claim, change: (write: RunWrite) => void): Promise<boolean> {
    const entry = this.pending.get(claim) ?? { write: {}, done: deferred<boolean>() };
    this.pending.set(claim, entry);
    change(entry.write);
    this.schedule();
    return entry.done.promise;
  }

  private schedule(): void {
    if (this.isScheduled) return;
    this.isScheduled = true;
    nextTurn(() => this.flush());
  }

  private flush(): void {
    this.isScheduled = false;
    const ready = [...this.pending].filter(([claim]) => !this.inFlight.has(claim));
    const halve = this.calls === 0 && ready.length >= SPLIT_FROM;
    const size = Math.min(MAX_RUNS_PER_CALL, halve ? Math.ceil(ready.length / 2) : Infinity);
    while (ready.length > 0 && this.calls < MAX_CALLS) {
      const fitting = countThatFit(
        ready,
        size,
        ([claim, entry]) => bytesIn(entry.write) + 3 * claim.jobId.length + 100,
      );
      void this.sendEntries(ready.splice(0, fitting).map(([claim, entry]) => [claim, this.take(claim, entry)]));
    }
  }

  /** Output that is too much for one call goes ahead in parts, so that nothing written after it overtakes it. */
  private take(claim: Claim, entry: Entry): Entry {
    const { emitted = [] } = entry.write;
    const fitting = countThatFit(emitted, MAX_EMITTED_PER_CALL, bytesIn);
    if (fitting === emitted.length) {
      this.pending.delete(claim);
      return entry;
    }
    const done = deferred<boolean>();
    // If this part is refused, the rest of the write says so.
    done.promise.catch(() => {});
    return { write: { emitted: emitted.splice(0, fitting) }, done };
  }

  private async sendEntries(entries: [Claim, Entry][]): Promise<void> {
    this.calls++;
    const writes = entries.map(([claim, entry]) => {
      this.inFlight.add(claim);
      const { jobId: id, token, started, committed } = claim;
      return { id, token, started, committed, ...entry.write };
    });
    const batch = ++this.batch;
    try {
      const { held, posted } = await this.send({ writes, batch });
      await this.stagger.pass();
      entries.forEach(([claim, { write, done }], index) => {
        if (held[index] && write.changes) claim.committed = batch;
        done.resolve(held[index] === true);
      });
      if (posted) this.onPosted();
    } catch (error) {
      for (const [claim, entry] of entries) this.refuse(claim, entry, error);
    }
    this.calls--;
    for (const [claim] of entries) this.inFlight.delete(claim);
    if (this.pending.size > 0) this.schedule();
  }

  /** Output ends where Redis refused it: later values would hide the gap, and the task's end must not come first. */
  private refuse(claim: Claim, { write: { emitted: [first] = [] }, done }: Entry, error: unknown): void {
    const fail = () => done.reject(error);
    if (first === undefined || first === asRefused(first)) return fail();
    this.write(claim, (write) => (write.emitted = [asRefused(first)])).then(fail, fail);
  }

  private async send(args: object): Promise<{ held: boolean[]; posted: boolean }> {
    for (;;) {
      try {
        return await this.engine.run(write, this.shard, args);
      } catch (error) {
        if (this.engine.connection.isClosed || !isUnanswered(error)) throw error;
        await pause(100);
      }
    }
  }
}
