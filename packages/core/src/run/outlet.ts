import { performance } from 'node:perf_hooks';
import { encode } from '../data/codec.js';
import { deferred, type Deferred } from '../service/timers.js';
import type { OutputEvent, TruncatedEvent } from '../watch/events.js';
import type { RunPort, RunStorage } from './port.js';

/** Of all that a task emits, in all its attempts. No setting raises it. */
export const MAX_EMITTED_BYTES = 16 * 1024 * 1024;
/** About what Redis stores beside a value. */
const BYTES_PER_VALUE = 32;
/** Each write of a pool's process is a call to its parent. With this many unanswered, values travel together. */
const MAX_LONE_WRITES = 64;
const GATHER_FOR = 5;

/** A value as text from `encode`, or word that no more will come. */
export type Emitted = Pick<OutputEvent<string>, 'value' | 'attempt' | 'path'> | Pick<TruncatedEvent, 'reason'>;

const outlets = new WeakMap<RunPort, Outlet>();

/** The steps of a workflow's turn share one. */
export function outletOf(port: RunPort): Outlet {
  const outlet = outlets.get(port) ?? new Outlet(port.storage);
  outlets.set(port, outlet);
  return outlet;
}

/** Takes what one run emits to its storage. It stops at the limit, which bounds what waits here during an outage. */
class Outlet {
  private bytes = 0;
  private isClosed = false;
  private unanswered = 0;
  private sentAt = 0;
  private gathered: { items: Emitted[]; stored: Deferred<void> } | undefined;
  private lastStored = Promise.resolve();

  constructor(private readonly storage: RunStorage) {}

  /** Throws if the value cannot be encoded. The promise never rejects. */
  emit(data: unknown, attempt: number, path?: string): Promise<void> {
    const value = encode(data, 'The emitted value', Infinity);
    if (this.isClosed) return this.lastStored;
    this.bytes += Buffer.byteLength(value) + (path?.length ?? 0) + BYTES_PER_VALUE;
    this.isClosed = this.bytes > MAX_EMITTED_BYTES;
    return this.add(this.isClosed ? { reason: 'limit' } : { value, attempt, path });
  }

  private add(item: Emitted): Promise<void> {
    const { items, stored } = (this.gathered ??= { items: [], stored: deferred() });
    items.push(item);
    // By the clock too, since a handler that computes without a pause lets no microtask run.
    if (this.unanswered < MAX_LONE_WRITES || performance.now() - this.sentAt >= GATHER_FOR) void this.send();
    else if (items.length === 1) void Promise.resolve().then(() => this.send());
    return (this.lastStored = stored.promise);
  }

  private async send(): Promise<void> {
    if (!this.gathered) return;
    const { items, stored } = this.gathered;
    this.gathered = undefined;
    this.unanswered++;
    try {
      const written = this.storage.addEmitted(items);
      this.sentAt = performance.now();
      await written;
    } catch {
      // The lease is lost, or the storage has told the watchers.
      this.isClosed = true;
    }
    this.unanswered--;
    stored.resolve();
  }
}
