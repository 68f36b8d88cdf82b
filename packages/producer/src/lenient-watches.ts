import { randomUUID } from 'node:crypto';
import { Cipher, encode, watchTask, type Unopened, type WatchEvent, type WatchOptions } from '@drover/core';
import { Arrivals, Engine } from '@drover/engine';
import { Watches } from './watches.js';

/** No user's data has it. */
const STAND_IN = randomUUID();
const REASON = new RegExp(`${STAND_IN} (encrypted|damaged)`);

/** Why a value or a message from a lenient watch is only a stand-in, if it is one. */
export function whyUnopened(value: unknown): Unopened | undefined {
  return typeof value === 'string' ? (REASON.exec(value)?.[1] as Unopened | undefined) : undefined;
}

class LenientCipher extends Cipher {
  constructor(private readonly real: Cipher) {
    super();
  }

  override open(text: string): string {
    try {
      return this.real.open(text);
    } catch {
      return encode(`${STAND_IN} ${this.real.lacksSecretFor(text) ? 'encrypted' : 'damaged'}`);
    }
  }
}

/** Watches that go on past what cannot be opened. Redis knows a watcher by its client's id, so this is a client of its own. */
export class LenientWatches {
  private readonly engine: Engine;
  private readonly arrivals: Arrivals;
  private readonly watches: Watches;

  constructor({ settings, cipher, connection }: Engine) {
    this.engine = new Engine({ ...settings, cipher: new LenientCipher(cipher) }, connection.timeout);
    this.arrivals = new Arrivals(this.engine);
    // It tends no fan-out: nothing may be written from a stand-in.
    this.watches = new Watches(this.engine, this.arrivals, () => {});
  }

  watch(id: string, options: WatchOptions): AsyncIterableIterator<WatchEvent> {
    return watchTask((...args) => this.watches.read(...args), id, options);
  }

  async close(): Promise<void> {
    this.arrivals.close();
    await this.watches.close();
    this.engine.close();
  }
}
