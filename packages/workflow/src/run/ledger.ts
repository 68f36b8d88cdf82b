import { clip, decode, encode, type ErrorRecord } from '@drover/core';
import type { Iteration, Visit } from './scope.js';
import type { Store } from './store.js';

const COUNT = 'undos';
const UNPAID = 'unpaid:';
const MAX_REPORTED = 100;
const undoKey = (number: number) => `undo:${number}`;

/** A visit whose undo, or a node of a compensation, has yet to succeed. */
export interface Debt {
  kind: 'undo' | 'compensation';
  id: string;
  path: string;
  iteration?: Iteration;
  completed?: boolean;
}

/** A debt that used all its attempts. */
export interface Unpaid extends Debt {
  /** The error that it was to make up for, and its own. */
  error?: ErrorRecord;
  message: string;
  /** How often the run had been retried when this failed. */
  retries: number;
}

/** What a run would have to undo, in the order in which it was started, and what it has failed to. */
export class Ledger {
  private readonly unpaidKeys: Set<string>;

  constructor(private readonly store: Store) {
    const numberOf = (key: string) => Number(key.slice(UNPAID.length));
    this.unpaidKeys = new Set(store.keys(UNPAID).sort((a, b) => numberOf(a) - numberOf(b)));
  }

  /** The number that the next entry will have. */
  get next(): number {
    return this.store.read<number>(COUNT) ?? 0;
  }

  open(visit: Visit): number {
    const number = this.takeNumber();
    this.put(number, visit, false);
    return number;
  }

  complete(number: number, visit: Visit): void {
    this.put(number, visit, true);
  }

  close(number: number): void {
    this.store.remove(undoKey(number));
  }

  /** The open undos from number `from` whose paths start with `prefix`, latest first. */
  *owed(from: number, prefix: string): Generator<[number, Debt]> {
    for (let number = this.next - 1; number >= from; number--) {
      const debt = decode(this.store.get(undoKey(number)) ?? '') as Debt | undefined;
      if (debt?.path.startsWith(prefix)) yield [number, debt];
    }
  }

  /** In the order in which they failed. */
  unpaid(): [string, Unpaid][] {
    return [...this.unpaidKeys].map((key) => [key, this.readUnpaid(key)]);
  }

  giveUp(unpaid: Unpaid): void {
    const key = UNPAID + this.takeNumber();
    this.store.set(key, encode(unpaid, 'ctx.currentIteration', Infinity));
    this.unpaidKeys.add(key);
    this.report();
  }

  forget(key: string): void {
    this.store.remove(key);
    this.unpaidKeys.delete(key);
    this.report();
  }

  /** Tells the engine what needs attention. */
  report(): void {
    const attention: string[] = [];
    for (const key of this.unpaidKeys) {
      const { path, message } = this.readUnpaid(key);
      if (attention.push(`${path}: ${clip(message, 200)}`) === MAX_REPORTED) break;
    }
    if (this.unpaidKeys.size > MAX_REPORTED) attention.push(`and ${this.unpaidKeys.size - MAX_REPORTED} more`);
    this.store.stage({ attention });
  }

  private readUnpaid(key: string): Unpaid {
    return decode(this.store.get(key) ?? '') as Unpaid;
  }

  private takeNumber(): number {
    const { next } = this;
    this.store.write(COUNT, next + 1);
    return next;
  }

  private put(number: number, { id, path, iteration }: Visit, completed: boolean): void {
    const debt: Debt = { kind: 'undo', id, path, iteration, completed };
    this.store.set(undoKey(number), encode(debt, 'ctx.currentIteration', Infinity));
  }
}
