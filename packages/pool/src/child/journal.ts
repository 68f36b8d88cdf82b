import { performance } from 'node:perf_hooks';
import type { InboxMessage, Journal, JournalChange } from '@drover/core';
import type { Proxied } from '../channel/port-proxy.js';
import type { Peer } from '../channel/peer.js';
import type { JournalState } from '../channel/protocol.js';

export class ProxyJournal implements Journal {
  version: number | undefined;
  crashes = 0;
  /** From this machine's monotonic clock to the store's. Each reading that arrives sets it afresh. */
  private offset = 0;
  private readonly listeners = new Set<() => void>();

  constructor(
    private readonly remote: Proxied<'journal'>,
    private readonly peer: Peer,
    state: JournalState = { version: undefined, crashes: 0, now: Date.now() },
  ) {
    this.update(state);
  }

  now(): number {
    return Math.round(performance.now() + this.offset);
  }

  async load(): Promise<Map<string, string>> {
    return new Map(await this.peer.collect(await this.remote.load()));
  }

  async commit(change: JournalChange): Promise<void> {
    this.update(await this.remote.commit(change));
  }

  async inbox(): Promise<InboxMessage[]> {
    return this.peer.collect(await this.remote.inbox());
  }

  onMessage(listener: () => void): () => void {
    this.listeners.add(listener);
    return () => this.listeners.delete(listener);
  }

  suspend(until: number | undefined, cancelling?: boolean): Promise<boolean> {
    return this.remote.suspend(until, cancelling);
  }

  async sleep(until: number, signal: AbortSignal): Promise<void> {
    this.update(await this.remote.sleep(until, signal));
  }

  wake(): void {
    for (const listener of this.listeners) listener();
  }

  private update({ version, crashes, now }: JournalState): void {
    this.version = version;
    this.crashes = crashes;
    this.offset = now - performance.now();
  }
}
