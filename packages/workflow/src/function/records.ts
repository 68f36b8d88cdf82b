import { formatRecord, parseRecord, RECORD_PREFIX, type StepRecord } from '@drover/core';
import type { Store } from '../run/store.js';

export type NewRecord = Omit<StepRecord, 'order' | 'isKept'>;

/** How the steps of a function have settled, by name. It shows a record only once that is stored. */
export class Records {
  /** In characters. */
  size = 0;
  private readonly byName = new Map<string, StepRecord>();
  private nextOrder = 0;

  /** The store must have the whole journal. */
  constructor(private readonly store: Store) {
    for (const key of store.keys(RECORD_PREFIX)) {
      const text = store.get(key) as string;
      const record = parseRecord(text);
      this.byName.set(key.slice(RECORD_PREFIX.length), record);
      this.nextOrder = Math.max(this.nextOrder, record.order + 1);
      this.size += text.length;
    }
  }

  get(name: string): StepRecord | undefined {
    return this.byName.get(name);
  }

  entries(): Iterable<[string, StepRecord]> {
    return this.byName;
  }

  /** Stages the record before it returns, and resolves when it is stored. */
  async add(name: string, { type, error, trace, sent, result }: NewRecord): Promise<void> {
    const record = { order: this.nextOrder++, type, error, trace, sent, result };
    const text = formatRecord(record);
    this.size += text.length;
    this.store.set(RECORD_PREFIX + name, text);
    await this.store.flush();
    this.byName.set(name, record);
  }

  amend(name: string, fields: Partial<StepRecord>): void {
    this.store.set(RECORD_PREFIX + name, formatRecord(Object.assign(this.byName.get(name) as StepRecord, fields)));
  }

  remove(name: string): void {
    this.size -= this.store.get(RECORD_PREFIX + name)?.length ?? 0;
    this.store.remove(RECORD_PREFIX + name);
    this.byName.delete(name);
  }
}
