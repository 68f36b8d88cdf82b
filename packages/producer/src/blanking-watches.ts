import { Cipher, watchTask, type WatchEvent, type WatchOptions } from '@drover/core';
import { Arrivals, Engine } from '@drover/engine';
import { Watches } from './watches.js';

/** What it cannot open becomes the empty text, which stands for no value. */
class BlankingCipher extends Cipher {
  constructor(private readonly real: Cipher) {
    super();
  }

  override open(text: string): string {
    try {
      return this.real.open(text);
    } catch {
      return '';
    }
  }
}

/** Watches that go on past what cannot be opened. Redis knows a watcher by its client's id, so this is a client of its own. */
export class BlankingWatches {
  private readonly engine: Engine;
  private readonly arrivals: Arrivals;
  private readonly watches: Watches;

  constructor({ settings, cipher, connection }: Engine) {
    this.engine = new Engine({ ...settings, cipher: new BlankingCipher(cipher) }, connection.timeout);
    this.arrivals = new Arrivals(this.engine);
    // It tends no fan-out: nothing may be written from a blank.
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
