import { performance } from 'node:perf_hooks';
import { Worker } from 'node:worker_threads';
import { isPlainObject, pause } from '@drover/core';
import type { RedisTarget } from '@drover/redis';
import type { Engine } from '../../engine.js';
import type { Prefixes } from '../../layout/keys.js';
import type { Shard } from '../../layout/shards.js';
import { script } from '../../scripts/script.js';
import { guardProgram } from './program.embedded.js';
import { ENTRY, SHORT_LEASE, type FromThread, type GuardOrders, type ToThread } from './protocol.js';

const ENTRIES_PER_PAGE = 128;
/** A guard that cannot connect must not keep the worker from serving. */
const LONGEST_START = 5000;
const renew = script('leases/renew');
let program: string | undefined;

/**
 * Keeps leases alive from a second thread, each until its task's timeout, while a handler blocks the main one, or its
 * connection is held up by large payloads or keeps breaking.
 * The leases are in shared memory, so that holding one costs no message. The thread connects only when it is needed.
 */
export class LeaseGuard {
  private readonly thread: Worker;
  private readonly stopSharingCredentials: (() => void) | undefined;
  /** Aborts once there is no more point in waiting for the thread. */
  private readonly starting = new AbortController();
  private readonly pulse = new Float64Array(new SharedArrayBuffer(16));
  private readonly pages: Buffer[] = [];
  private readonly free: number[] = [];
  private readonly clockOffset = Number(process.hrtime.bigint()) / 1e6 - performance.now();

  constructor(engine: Engine, lease: number) {
    this.beat(true);
    const { credentials, ...target } = engine.settings.target;
    const workerData: GuardOrders = {
      target: cloneable(target) as RedisTarget,
      needsCredentials: credentials !== undefined,
      lease,
      pulse: this.pulse,
      lua: renew.source,
    };
    // The thread needs none of the application's loaders or agents.
    this.thread = new Worker((program ??= guardProgram()), {
      eval: true,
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
    this.thread.on('exit', () => this.starting.abort());
    if (lease >= SHORT_LEASE) this.starting.abort();
    this.thread.on('message', (message: FromThread) => {
      if (message.type === 'connected') this.starting.abort();
      // The thread reports it if it has to do without them.
      if (message.type === 'needs-credentials') credentials?.ask().catch(() => {});
      if (message.type !== 'failed') return;
      engine.logger.warn({ reason: message.reason }, 'could not renew leases while the event loop was blocked');
    });
    this.stopSharingCredentials = credentials?.onAnswer((answer) =>
      this.tell({ type: 'credentials', credentials: answer }),
    );
    this.thread.unref();
  }

  /** Resolves once it could renew a lease in time, were the first handler to block. */
  async ready(stopping: AbortSignal): Promise<void> {
    await pause(LONGEST_START, AbortSignal.any([this.starting.signal, stopping]));
  }

  /** Says that the main thread is alive. While it cannot renew, the guard does, on its own connection. */
  beat(canRenew: boolean): void {
    this.pulse.fill(this.clockOffset + performance.now(), canRenew ? 0 : 1);
  }

  /** Returns the entry to pass to `limit` and `release`. */
  hold({ base, own }: Prefixes, jobId: string, token: string, started: number): number {
    return this.add(`leases\n${base}\n${own}\n${token}\n${started}\n${jobId}`);
  }

  /** Holds whatever a call in flight claims: the main thread may block before it reads the reply. */
  holdUnread({ base, own }: Shard, receipt: string, token: string, sequence: number): number {
    return this.add(`unread\n${base}\n${own}\n${token}\n${sequence}\n${receipt}`);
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
    this.stopSharingCredentials?.();
    await this.thread.terminate();
  }

  private tell(message: ToThread): void {
    this.thread.postMessage(message);
  }

  /** The lines of the text are an argument's name in leases/lua/renew.lua, the script's keys, and the parts of one item. */
  private add(text: string): number {
    const entry = this.free.pop() ?? this.addPage();
    const [page, at] = this.locate(entry);
    const room = ENTRY.size - ENTRY.textAt;
    const length = page.write(text, at + ENTRY.textAt, room);
    // A character takes up to four bytes, and is never written in part.
    const fits = length <= room - 4;
    if (!fits) this.tell({ type: 'long-text', entry, text });
    page.writeUInt16LE(fits ? length : 0, at + ENTRY.lengthAt);
    page.writeDoubleLE(Infinity, at);
    return entry;
  }

  private locate(entry: number): [page: Buffer, offset: number] {
    return [this.pages[Math.floor(entry / ENTRIES_PER_PAGE)] as Buffer, (entry % ENTRIES_PER_PAGE) * ENTRY.size];
  }

  private addPage(): number {
    const memory = new SharedArrayBuffer(ENTRIES_PER_PAGE * ENTRY.size);
    const first = this.pages.length * ENTRIES_PER_PAGE;
    this.pages.push(Buffer.from(memory));
    this.tell({ type: 'page', memory });
    for (let entry = first + ENTRIES_PER_PAGE - 1; entry > first; entry--) this.free.push(entry);
    return first;
  }
}

/** A copy without the functions and class instances that cannot cross to a thread. */
function cloneable(value: unknown): unknown {
  if (typeof value === 'function') return undefined;
  if (typeof value !== 'object' || value === null || ArrayBuffer.isView(value)) return value;
  if (Array.isArray(value)) return value.map(cloneable);
  if (!isPlainObject(value)) return undefined;
  return Object.fromEntries(
    Object.entries(value)
      .map(([key, child]) => [key, cloneable(child)])
      .filter(([, child]) => child !== undefined),
  );
}
