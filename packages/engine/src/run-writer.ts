import { deferred, hasCode, pause, type Deferred } from '@drover/core';
import type { Claim } from './claim.js';
import type { Engine } from './engine.js';
import type { Shard } from './layout.js';
import { script } from './script.js';

/** What a running task has to write, as lua/write.lua reads it. Later values replace or extend earlier ones. */
export interface RunWrite {
  progress?: string;
  logs?: string[];
  stdout?: string;
  stderr?: string;
  checkpoint?: string;
  changes?: object[];
  /** It now runs alone, so a lost lease is its own doing. */
  alone?: boolean;
  /** It has made progress, which clears that suspicion. */
  survived?: boolean;
}

const write = script<{ held: boolean[]; posted: boolean }>('write');
const MAX_RUNS_PER_CALL = 250;

/** Gathers the writes of a shard's running tasks into one call at a time, which keeps each task's writes in order. */
export class RunWriter {
  private readonly pending = new Map<Claim, { write: RunWrite; done: Deferred<boolean> }>();
  private sending = false;
  private batch = 0;

  constructor(
    private readonly engine: Engine,
    private readonly shard: Shard,
    private readonly onPosted: () => void,
  ) {}

  /** Lets `change` add to the task's next write. Resolves, however long an outage lasts, with whether it had its lease. */
  write(claim: Claim, change: (write: RunWrite) => void): Promise<boolean> {
    const entry = this.pending.get(claim) ?? { write: {}, done: deferred<boolean>() };
    this.pending.set(claim, entry);
    change(entry.write);
    if (!this.sending) {
      this.sending = true;
      setImmediate(() => void this.sendAll());
    }
    return entry.done.promise;
  }

  private async sendAll(): Promise<void> {
    while (this.pending.size > 0) {
      const entries = [...this.pending].slice(0, MAX_RUNS_PER_CALL);
      for (const [claim] of entries) this.pending.delete(claim);
      const writes = entries.map(([{ jobId, token, started }, entry]) => ({
        id: jobId,
        token,
        started,
        ...entry.write,
      }));
      try {
        const { held, posted } = await this.send({ writes, batch: ++this.batch });
        entries.forEach(([, { done }], index) => done.resolve(held[index] === true));
        if (posted) this.onPosted();
      } catch (error) {
        for (const [, { done }] of entries) done.reject(error);
      }
    }
    this.sending = false;
  }

  private async send(args: object): Promise<{ held: boolean[]; posted: boolean }> {
    for (;;) {
      try {
        return await this.engine.run(write, this.shard, args);
      } catch (error) {
        if (this.engine.connection.isClosed || !hasCode(error, 'NOT_SENT', 'OUTCOME_UNKNOWN')) throw error;
        await pause(100);
      }
    }
  }
}
