import type { Engine } from '../engine.js';
import { tokensKey } from '../layout/keys.js';

/** Each token's record, as text, by its name. */
export class TokenStore {
  private readonly key: string;

  constructor(private readonly engine: Engine) {
    this.key = tokensKey(engine.namespace);
  }

  /** False if the name has another record. */
  async add(name: string, record: string): Promise<boolean> {
    await this.engine.record.ask({ writes: true });
    await this.engine.connection.send((client) => client.hsetnx(this.key, name, record));
    return (await this.get(name)) === record;
  }

  async get(name: string): Promise<string | undefined> {
    return (await this.engine.connection.send((client) => client.hget(this.key, name))) ?? undefined;
  }

  all(): Promise<string[]> {
    return this.engine.connection.send((client) => client.hvals(this.key));
  }

  async remove(name: string): Promise<void> {
    await this.engine.connection.send((client) => client.hdel(this.key, name));
  }
}
