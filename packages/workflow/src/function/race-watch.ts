type Handler = ((value: unknown) => unknown) | null | undefined;

/** A promise's place in `Promise.race` or its kin. `wasLate` is set when the promise is fulfilled. */
type Entry = { resolver: Handler; wasLate?: boolean };

/** Whether it is one of the functions that settle a promise, as `Promise.race` and its kin pass to `then`. */
const isResolver = (handler: Handler): handler is NonNullable<Handler> =>
  typeof handler === 'function' && handler.name === '' && String(handler).includes('[native code]');

/**
 * Sees which of flow's promises were in a race together: `Promise.race` gives all its members the same resolver, and
 * the first to call it has won. It does not see into an async function that awaits such a promise.
 */
export class RaceWatch {
  private readonly called = new Set<Handler>();
  private readonly members = new Map<Handler, number>();
  /** By name, those of its promise and of the promises derived from that. */
  private readonly entries = new Map<string, Entry[]>();
  /** By name, its callbacks whose results go to no race. */
  private readonly readers = new Map<string, Set<Handler>>();

  /** `through` are the callbacks that the value has passed on its way to `promise`. */
  watch(name: string, promise: Promise<unknown>, through: Handler[] = []): Promise<unknown> {
    const readers = this.readers.get(name) ?? new Set();
    this.readers.set(name, readers);
    const then = (onValue: Handler, onError: Handler) => {
      const isEntry = isResolver(onValue);
      if (isEntry) for (const callback of through) readers.delete(callback);
      else if (onValue) readers.add(onValue);
      const handlers = isEntry ? this.enter(name, onValue, onError) : [onValue, onError];
      return this.watch(name, Promise.prototype.then.call(promise, ...handlers), [...through, onValue]);
    };
    // oxlint-disable-next-line unicorn/no-thenable -- It is a promise already.
    return Object.assign(promise, { then });
  }

  /** Whether it has won a race, or has a callback beside its races. */
  isUsed(name: string): boolean {
    if (this.readers.get(name)?.size) return true;
    const isRace = (resolver: Handler) => (this.members.get(resolver) ?? 0) > 1;
    return this.entries.get(name)?.some(({ resolver, wasLate }) => wasLate === false && isRace(resolver)) ?? false;
  }

  /** Whether it was in a race, and another had decided each that it was in. */
  hasLost(name: string): boolean {
    return this.entries.get(name)?.every(({ wasLate }) => wasLate) ?? false;
  }

  private enter(name: string, onValue: NonNullable<Handler>, onError: Handler): Handler[] {
    const { called, entries, members } = this;
    const entry: Entry = { resolver: onValue };
    entries.set(name, entries.get(name) ?? []);
    entries.get(name)?.push(entry);
    members.set(onValue, (members.get(onValue) ?? 0) + 1);
    const fulfil = (value: unknown) => {
      entry.wasLate = called.has(onValue) || called.has(onError);
      called.add(onValue);
      return onValue(value);
    };
    return [fulfil, onError && ((error) => (called.add(onError), onError(error)))];
  }
}
