type Handler = ((value: unknown) => unknown) | null | undefined;

/** Whether it is one of the functions that settle a promise, as `Promise.race` and its kin pass to `then`. */
const isResolver = (handler: Handler): handler is NonNullable<Handler> =>
  typeof handler === 'function' && handler.name === '' && String(handler).includes('[native code]');

/**
 * Sees which of flow's promises were in a race together: `Promise.race` gives all its members the same resolver, and
 * the first to call it has won. It does not see into an async function that awaits such a promise.
 */
export class RaceWatch {
  private readonly firstCalledAt = new Map<Handler, number>();
  /** By name, the pairs of resolvers that its promise or one derived from that was given. */
  private readonly entries = new Map<string, Handler[][]>();

  /** `now` gives the order of the latest result that the function has been given. */
  constructor(private readonly now: () => number) {}

  watch(name: string, promise: Promise<unknown>): Promise<unknown> {
    const then = (onValue: Handler, onError: Handler) => {
      if (isResolver(onValue)) this.entries.set(name, [...(this.entries.get(name) ?? []), [onValue, onError]]);
      return this.watch(name, Promise.prototype.then.call(promise, this.noting(onValue), this.noting(onError)));
    };
    // oxlint-disable-next-line unicorn/no-thenable -- It is a promise already.
    return Object.assign(promise, { then });
  }

  /** Whether it was in a race, and all that it was in had been decided before the result of this order. */
  hasLost(name: string, order: number): boolean {
    const isCalled = (resolver: Handler) => (this.firstCalledAt.get(resolver) ?? Infinity) < order;
    return this.entries.get(name)?.every((pair) => pair.some(isCalled)) ?? false;
  }

  private noting(handler: Handler): Handler {
    if (!isResolver(handler)) return handler;
    return (value) => {
      if (!this.firstCalledAt.has(handler)) this.firstCalledAt.set(handler, this.now());
      return handler(value);
    };
  }
}
