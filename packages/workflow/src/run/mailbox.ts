import type { ChildCall, ChildEnd, InboxMessage } from '@drover/core';
import { readAhead } from './entries.js';
import { routeKey } from './keys.js';
import type { Store } from './store.js';

export const SIGNAL_PREFIX = 'signal:';
/** How many are kept. The engine reads it, to refuse a sender instead of letting them pile up. */
const KEPT = 'signals';

export type EndedChild = ChildEnd & { id: string };
/** `sequence` is the number that it had in the inbox. */
type KeptSignal = { name: string; value: string; key?: string; sequence?: number };

const callKey = (call: string) => `call:${call}`;
const earlyEndKey = (call: string) => `early:${call}`;
export const signalTopic = (name: string) => SIGNAL_PREFIX + name;
export const callTopic = callKey;

/** How many signals of one name are kept, and a number that none of their entries lies below. */
type Backlog = { count: number; from: number };
export type SignalIndex = { last: number; names: [name: string, Backlog][] };

/** Messages that have left the inbox for the journal, where they stay until a node takes them. */
export class Mailbox {
  private readonly signals: Map<string, Backlog>;
  private lastNumber: number;
  /** How many entries of signals this turn has got past. */
  private passed = 0;

  /** Without an `index`, the store must have the whole journal. */
  constructor(
    private readonly store: Store,
    private readonly awaited: { has(name: string): boolean },
    private readonly warn: (line: string) => void,
    index: SignalIndex | undefined,
  ) {
    this.signals = new Map(index?.names);
    this.lastNumber = index?.last ?? 0;
    if (index) return;
    const numbers = store.keys(SIGNAL_PREFIX).map((key) => Number(key.slice(SIGNAL_PREFIX.length)));
    for (const number of numbers.sort((a, b) => a - b)) this.count((this.signalAt(number) as KeptSignal).name, number);
    this.noteKept();
  }

  get index(): SignalIndex {
    return { last: this.lastNumber, names: [...this.signals] };
  }

  /** How many signals are kept, by topic. */
  untaken(): Map<string, number> {
    return new Map(Array.from(this.signals, ([name, { count }]) => [signalTopic(name), count]));
  }

  /** Where the oldest kept signal of a name stands among all messages. The store must have the whole journal. */
  arrivalOf(name: string): number | undefined {
    this.mustFetch(name);
    const from = this.signals.get(name)?.from;
    return from === undefined ? undefined : (this.signalAt(from)?.sequence ?? from);
  }

  arrivalOfEnd(call: string): number | undefined {
    return this.store.read<InboxMessage | null>(callKey(call))?.sequence;
  }

  /** Fetches what it takes to file these, and to find the branches that wait for them. */
  prepareFor(messages: InboxMessage[]): Promise<void> {
    const { entries } = this.store;
    const calls = messages.flatMap((message) => (message.type === 'child' ? callKey(message.call) : []));
    return entries.fetch(calls.flatMap((key) => (entries.knows(key) ? [] : [key, routeKey(key)])));
  }

  receive(message: InboxMessage): void {
    this.store.append('consume', message.sequence);
    if (message.type === 'signal') this.keepSignal(message);
    if (message.type === 'child') this.keepEnd(message);
  }

  /** Looks for the oldest signal of a name, and says whether `fetch` is needed to look further. */
  mustFetch(name: string): boolean {
    const backlog = this.signals.get(name);
    for (; backlog && backlog.from <= this.lastNumber; backlog.from++, this.passed++) {
      if (!this.store.entries.knows(SIGNAL_PREFIX + backlog.from)) return true;
      if (this.signalAt(backlog.from)?.name === name) break;
    }
    return false;
  }

  fetch(name: string): Promise<void> {
    const { from } = this.signals.get(name) as Backlog;
    const length = Math.min(readAhead(this.passed), this.lastNumber - from + 1);
    return this.store.entries.fetch(Array.from({ length }, (_, offset) => SIGNAL_PREFIX + (from + offset)));
  }

  /** Call it right after `mustFetch` has said no. */
  takeSignal(name: string): KeptSignal | undefined {
    const backlog = this.signals.get(name);
    if (!backlog) return undefined;
    const signal = this.signalAt(backlog.from) as KeptSignal;
    this.store.remove(SIGNAL_PREFIX + backlog.from);
    if (--backlog.count === 0) this.signals.delete(name);
    this.noteKept();
    return signal;
  }

  /** For a signal that is dropped: its sender may correct it, and send it under the same idempotency key. */
  releaseKey(key: string | undefined): void {
    if (key !== undefined) this.store.append('release', key);
  }

  /** Makes a signal that was taken the oldest again. The store must have the whole journal. */
  putBack(name: string, value: string): void {
    let number = 0;
    for (const { from } of this.signals.values()) number = Math.min(number, from - 1);
    this.signals.set(name, { count: (this.signals.get(name)?.count ?? 0) + 1, from: number });
    this.store.write(SIGNAL_PREFIX + number, { name, value } satisfies KeptSignal);
    this.noteKept();
  }

  openCall(call: ChildCall): void {
    if (this.expectEnd(call.call)) this.store.append('calls', call);
  }

  /** Returns false if the end has come already. */
  expectEnd(call: string): boolean {
    const end = this.store.read<EndedChild>(earlyEndKey(call));
    if (end) this.store.remove(earlyEndKey(call));
    this.store.write(callKey(call), end ?? null);
    return !end;
  }

  takeEnd(call: string): EndedChild | undefined {
    const end = this.store.read<EndedChild | null>(callKey(call));
    if (!end) return undefined;
    this.store.remove(callKey(call));
    this.store.remove(routeKey(callKey(call)));
    return end;
  }

  private keepEnd(end: EndedChild & { call: string }): void {
    const filed = this.store.read<EndedChild | null>(callKey(end.call));
    if (filed === null) this.store.write(callKey(end.call), end);
    // A failover can undo a call and leave its child. The run will come to that call again, and the child ends only once.
    if (filed === undefined) this.store.write(earlyEndKey(end.call), end);
  }

  private keepSignal({ name, value, key, sequence }: KeptSignal): void {
    if (!this.awaited.has(name)) {
      this.releaseKey(key);
      return this.warn(`Signal "${name}" was dropped: no waitFor of this workflow takes it.`);
    }
    this.count(name, this.lastNumber + 1);
    this.store.write(SIGNAL_PREFIX + this.lastNumber, { name, value, key, sequence } satisfies KeptSignal);
    this.noteKept();
  }

  private signalAt(number: number): KeptSignal | undefined {
    return this.store.read<KeptSignal>(SIGNAL_PREFIX + number);
  }

  private noteKept(): void {
    let kept = 0;
    for (const { count } of this.signals.values()) kept += count;
    if (kept === 0) this.store.remove(KEPT);
    else if (this.store.read(KEPT) !== kept) this.store.write(KEPT, kept);
  }

  private count(name: string, number: number): void {
    const backlog = this.signals.get(name) ?? { count: 0, from: number };
    this.signals.set(name, backlog);
    backlog.count++;
    this.lastNumber = number;
  }
}
