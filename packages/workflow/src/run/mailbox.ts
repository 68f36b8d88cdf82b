import type { ChildCall, ChildEnd, InboxMessage } from '@drover/core';
import type { Store } from './store.js';

export const SIGNAL_PREFIX = 'signal:';
/** How many are kept. The engine reads it, to refuse a sender instead of letting them pile up. */
const KEPT = 'signals';

export type EndedChild = ChildEnd & { id: string };
type KeptSignal = { name: string; value: string };

const callKey = (call: string) => `call:${call}`;
export const signalTopic = (name: string) => SIGNAL_PREFIX + name;
export const callTopic = callKey;

/** Messages that have left the inbox for the journal, where they stay until a node takes them. */
export class Mailbox {
  /** For each signal's name, the numbers of its entries, oldest first. */
  private readonly signals = new Map<string, number[]>();
  private kept = 0;
  private lastNumber = 0;

  constructor(
    private readonly store: Store,
    private readonly awaited: ReadonlySet<string>,
    private readonly warn: (line: string) => void,
  ) {
    const numbers = store.keys(SIGNAL_PREFIX).map((key) => Number(key.slice(SIGNAL_PREFIX.length)));
    for (const number of numbers.sort((a, b) => a - b)) {
      this.index((store.read(SIGNAL_PREFIX + number) as KeptSignal).name, number);
    }
    this.noteKept();
  }

  /** Files a message, and returns the topic of those who may be waiting for it. */
  receive(message: InboxMessage): string {
    this.store.append('consume', message.sequence);
    if (message.type === 'signal') {
      this.keepSignal(message);
      return signalTopic(message.name);
    }
    // An end can come twice. The second finds no open call.
    if (this.store.get(callKey(message.call)) === 'null') this.store.write(callKey(message.call), message);
    return callTopic(message.call);
  }

  takeSignal(name: string): string | undefined {
    const number = this.signals.get(name)?.shift();
    if (number === undefined) return undefined;
    const { value } = this.store.read(SIGNAL_PREFIX + number) as KeptSignal;
    this.store.remove(SIGNAL_PREFIX + number);
    this.kept--;
    this.noteKept();
    return value;
  }

  openCall(call: ChildCall): void {
    this.store.append('calls', call);
    this.store.write(callKey(call.call), null);
  }

  takeEnd(call: string): EndedChild | undefined {
    const end = this.store.read<EndedChild | null>(callKey(call));
    if (end) this.store.remove(callKey(call));
    return end ?? undefined;
  }

  private keepSignal({ name, value }: KeptSignal): void {
    if (!this.awaited.has(name)) {
      return this.warn(`Signal "${name}" was dropped: no waitFor of this workflow takes it.`);
    }
    this.index(name, this.lastNumber + 1);
    this.store.write(SIGNAL_PREFIX + this.lastNumber, { name, value } satisfies KeptSignal);
    this.noteKept();
  }

  private noteKept(): void {
    if (this.kept === 0) this.store.remove(KEPT);
    else if (this.store.read(KEPT) !== this.kept) this.store.write(KEPT, this.kept);
  }

  private index(name: string, number: number): void {
    const numbers = this.signals.get(name) ?? [];
    this.signals.set(name, numbers);
    numbers.push(number);
    this.lastNumber = number;
    this.kept++;
  }
}
