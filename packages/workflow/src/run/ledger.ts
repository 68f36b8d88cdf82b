import { clip, decode, encode, type ErrorRecord } from '@drover/core';
import { readAhead } from './entries.js';
import type { TryState } from './place.js';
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
  generation?: number;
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
  /** For some blocks, the numbers of the undos that were opened within a prefix, in order. */
  readonly byPrefix = new Map<string, number[]>();

  /** `unread` is how many unpaid debts and children the store has not fetched. */
  constructor(
    private readonly store: Store,
    private readonly unread = 0,
  ) {
    const numberOf = (key: string) => Number(key.slice(UNPAID.length));
    this.unpaidKeys = new Set(store.keys(UNPAID).sort((a, b) => numberOf(a) - numberOf(b)));
    this.children = new Set(store.keys(CHILD).map((key) => key.slice(CHILD.length)));
  }

  get isSettled(): boolean {
    return this.outstanding === 0;
  }

  /** The number that the next entry will have. */
  get next(): number {
    return this.store.read<number>(COUNT) ?? 0;
  }

  open(visit: Visit): number {
    const number = this.takeNumber();
    this.put(number, visit, false);
    const { path } = visit;
    for (let end = 0; this.byPrefix.size > 0 && (end = path.indexOf('/', end) + 1);) {
      this.byPrefix.get(path.slice(0, end))?.push(number);
    }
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
    const listed = this.byPrefix.get(prefix)?.filter((number) => number <= last);
    const count = listed?.length ?? last - from + 1;
    const numberAt = (index: number) => listed?.[count - 1 - index] ?? last - index;
    for (let index = 0; index < count; index++) {
      const number = numberAt(index);
      if (!entries.knows(undoKey(number))) {
        const length = Math.min(readAhead(index), count - index);
        await entries.fetch(Array.from({ length }, (_, ahead) => undoKey(numberAt(index + ahead))));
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
    const attention = firstOf(this.describe(), MAX_REPORTED);
    const more = this.outstanding - MAX_REPORTED;
    if (more > 0) attention.push(`and ${more} more`);
    this.store.stage({ attention: [...first, ...attention] });
  }

  /** What a wake has to fetch. Only a run that has been retried looks at more than a report shows. */
  listForWake(isRetried: boolean): { keys: string[]; unread: number } {
    const limit = isRetried ? Infinity : MAX_REPORTED;
    const keys = [...firstOf(this.unpaidKeys, limit), ...firstOf(this.children, limit).map((id) => CHILD + id)];
    return { keys, unread: this.outstanding - keys.length };
  }

  private get outstanding(): number {
    return this.unpaidKeys.size + this.children.size + this.unread;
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

  private put(number: number, { id, path, iteration, cursor }: Visit, completed: boolean): void {
    const { generation } = cursor.state<TryState>();
    const debt: Debt = { kind: 'undo', id, path, iteration, completed, ...(generation && { generation }) };
    this.store.set(undoKey(number), encode(debt, 'ctx.currentIteration', Infinity));
  }
}

function firstOf(all: Iterable<string>, limit: number): string[] {
  const first: string[] = [];
  for (const one of all) if (first.push(one) === limit) break;
  return first;
}
