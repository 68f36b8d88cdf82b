import { isThenable } from '../data/built-ins.js';
import { inCleanContext } from '../run/clean-context.js';
import type { Logger } from '../telemetry/logger.js';
import { checkFunction } from '../errors/validate.js';

/** The listening half of typed events. `Events` maps each name to what its listeners receive. */
export interface Listenable<Events> {
  on<Name extends keyof Events>(name: Name, listener: (event: Events[Name]) => unknown): this;
  once<Name extends keyof Events>(name: Name, listener: (event: Events[Name]) => unknown): this;
  off<Name extends keyof Events>(name: Name, listener: (event: Events[Name]) => unknown): this;
}

interface Subscription {
  listener: (event: never) => unknown;
  once: boolean;
}

/** Unlike Node's emitter, a listener that throws or rejects is logged and cannot break the service that emits. */
export class Emitter<Events> implements Listenable<Events> {
  readonly #subscriptions = new Map<keyof Events, Subscription[]>();
  readonly #logger: Logger;

  constructor(logger: Logger) {
    this.#logger = logger;
  }

  on<Name extends keyof Events>(name: Name, listener: (event: Events[Name]) => unknown): this {
    return this.#add(name, { listener, once: false });
  }

  once<Name extends keyof Events>(name: Name, listener: (event: Events[Name]) => unknown): this {
    return this.#add(name, { listener, once: true });
  }

  off<Name extends keyof Events>(name: Name, listener: (event: Events[Name]) => unknown): this {
    const rest = this.#subscriptions.get(name)?.filter((subscription) => subscription.listener !== listener);
    if (rest?.length) this.#subscriptions.set(name, rest);
    else this.#subscriptions.delete(name);
    return this;
  }

  /** Lets a hot path skip building an event that nobody would receive. */
  isHeard(name: keyof Events): boolean {
    return this.#subscriptions.has(name);
  }

  emit<Name extends keyof Events>(name: Name, event: Events[Name]): void {
    const report = (err: unknown) => this.#logger.error({ err, event: name }, 'an event listener failed');
    for (const { listener, once } of this.#subscriptions.get(name) ?? []) {
      if (once) this.off(name, listener as () => unknown);
      try {
        const returned = inCleanContext(() => listener(event as never));
        if (isThenable(returned)) returned.then(undefined, report);
      } catch (error) {
        report(error);
      }
    }
  }

  #add(name: keyof Events, subscription: Subscription): this {
    checkFunction(subscription.listener, 'listener');
    this.#subscriptions.set(name, [...(this.#subscriptions.get(name) ?? []), subscription]);
    return this;
  }
}
