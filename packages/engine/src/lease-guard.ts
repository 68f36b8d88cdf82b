import { Worker } from 'node:worker_threads';
import type { Claim } from './claim.js';
import type { Engine } from './engine.js';
import type { Shard } from './layout.js';
import { script } from './script.js';

/** A lease's entry in shared memory: its deadline (a double), the length of its text (16 bits), then the text. */
const ENTRY = { size: 512, lengthAt: 8, textAt: 10 };
const ENTRIES_PER_PAGE = 128;
const extendLock = script('extend-lock');

/**
 * Keeps leases alive from a second thread while a handler blocks the main one, each until its task's timeout.
 * The leases are in shared memory, so that holding one costs no message. The thread connects only when it is needed.
 */
export class LeaseGuard {
  private readonly thread: Worker;
  /** When the main thread last renewed, on the clock of `process.hrtime`, which threads share. */
  private readonly pulse = new Float64Array(new SharedArrayBuffer(8));
  private readonly pages: Buffer[] = [];
  private readonly free: number[] = [];
  private readonly clockOffset = Number(process.hrtime.bigint()) / 1e6 - performance.now();

  constructor(engine: Engine, lease: number) {
    this.beat();
    const target: unknown = cloneable(engine.settings.target);
    const workerData = { target, lease, pulse: this.pulse, entry: ENTRY, lua: extendLock.source };
    // The thread is plain JavaScript, and needs none of the application's loaders or agents.
    this.thread = new Worker(new URL('./lease-guard-thread.js', import.meta.url), {
      workerData,
      execArgv: [],
      env: { ...process.env, NODE_OPTIONS: '' },
    });
    this.thread.on('error', (err) =>
      engine.logger.error(
        { err },
        'the lease guard failed: a handler that blocks the event loop can now lose its lease',
      ),
    );
    this.thread.on('message', (reason: string) =>
      engine.logger.warn({ reason }, 'could not renew leases while the event loop was blocked'),
    );
    this.thread.unref();
  }

  /** Says that the main thread is alive and renewing. */
  beat(): void {
    this.pulse[0] = this.clockOffset + performance.now();
  }

  /** Returns the entry to pass to `limit` and `release`. */
  hold({ shard, jobId, token }: Claim): number {
    return this.add(`${token}\n\n${shard.base}${jobId}:lock`);
  }

  /** Holds whatever a call in flight claims: the main thread may block before it reads the reply. */
  holdUnread(shard: Shard, token: string, receipt: string): number {
    return this.add(`${token}\n${shard.base}\n${receipt}`);
  }

  /** Past `deadline`, on the clock of `performance.now`, a blocked handler is taken for dead. */
  limit(entry: number, deadline: number): void {
    const [page, at] = this.locate(entry);
    page.writeDoubleLE(this.clockOffset + deadline, at);
  }

  release(entry: number): void {
    const [page, at] = this.locate(entry);
    page.writeDoubleLE(0, at);
    this.free.push(entry);
  }

  async close(): Promise<void> {
    await this.thread.terminate();
  }

  /** The text is the token, a shard's prefix or nothing, and a key: the arguments of lua/extend-lock.lua. */
  private add(text: string): number {
    const entry = this.free.pop() ?? this.addPage();
    const [page, at] = this.locate(entry);
    page.writeDoubleLE(Infinity, at);
    page.writeUInt16LE(page.write(text, at + ENTRY.textAt, ENTRY.size - ENTRY.textAt), at + ENTRY.lengthAt);
    return entry;
  }

  private locate(entry: number): [page: Buffer, offset: number] {
    return [this.pages[Math.floor(entry / ENTRIES_PER_PAGE)] as Buffer, (entry % ENTRIES_PER_PAGE) * ENTRY.size];
  }

  private addPage(): number {
    const memory = new SharedArrayBuffer(ENTRIES_PER_PAGE * ENTRY.size);
    const first = this.pages.length * ENTRIES_PER_PAGE;
    this.pages.push(Buffer.from(memory));
    this.thread.postMessage(memory);
    for (let entry = first + ENTRIES_PER_PAGE - 1; entry > first; entry--) this.free.push(entry);
    return first;
  }
}

/** A copy without the functions and class instances that cannot cross to a thread. */
function cloneable(value: unknown): unknown {
  if (typeof value === 'function') return undefined;
  if (typeof value !== 'object' || value === null || ArrayBuffer.isView(value)) return value;
  if (Array.isArray(value)) return value.map(cloneable);
  if (Object.getPrototypeOf(value) !== Object.prototype) return undefined;
  return Object.fromEntries(
    Object.entries(value)
      .map(([key, child]) => [key, cloneable(child)])
      .filter(([, child]) => child !== undefined),
  );
}
