import { clip, decode, encode, type ErrorRecord } from '@drover/core';
import { readAhead } from './entries.js';
import type { Iteration, Visit } from './scope.js';
import type { Store } from './store.js';

// For a run that is stopped, `stopped-run.lua` and core's `not-undone.ts` read these entries too.
const COUNT = 'undos';
const UNPAID = 'unpaid:';
const CHILD = 'child:';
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
  /** The ids of children that ended with something not undone. */
  readonly children: Set<string>;

  constructor(private readonly store: Store) {
    const numberOf = (key: string) => Number(key.slice(UNPAID.length));
    this.unpaidKeys = new Set(store.keys(UNPAID).sort((a, b) => numberOf(a) - numberOf(b)));
    this.children = new Set(store.keys(CHILD).map((key) => key.slice(CHILD.length)));
  }

  get isSettled(): boolean {
    return this.unpaidKeys.size + this.children.size === 0;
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

  /** The open undos from number `from` to `last` whose paths start with `prefix`, latest first. */
  async *owed(from: number, prefix: string, last = this.next - 1): AsyncGenerator<[number, Debt]> {
    const { entries } = this.store;
    for (let number = last; number >= from; number--) {
      if (!entries.knows(undoKey(number))) {
        const length = Math.min(readAhead(last - number), number - from + 1);
        await entries.fetch(Array.from({ length }, (_, offset) => undoKey(number - offset)));
      }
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

  noteChild(id: string, path: string): void {
    this.store.write(CHILD + id, path);
    this.children.add(id);
    this.report();
  }

  forgetChild(id: string): void {
    this.store.remove(CHILD + id);
    this.children.delete(id);
    this.report();
  }

  /** Tells the engine what needs attention, with `first` ahead of the debts. */
  report(...first: string[]): void {
    const attention: string[] = [];
    for (const line of this.describe()) if (attention.push(line) === MAX_REPORTED) break;
    const more = this.unpaidKeys.size + this.children.size - MAX_REPORTED;
    if (more > 0) attention.push(`and ${more} more`);
    this.store.stage({ attention: [...first, ...attention] });
  }

  private *describe(): Generator<string> {
    for (const key of this.unpaidKeys) {
      const { path, message } = this.readUnpaid(key);
      yield `${path}: ${clip(message, 200)}`;
    }
    for (const id of this.children) yield `${this.store.read<string>(CHILD + id)}: its run ${id} needs attention`;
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
