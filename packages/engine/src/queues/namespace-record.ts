import { checkFormatVersion, checkServer, establishFormat, FORMAT_VERSION, rememberFormat } from '@drover/redis';
import type { Connection, RedisClient } from '@drover/redis';
import { fleetPrefixes, type Prefixes } from '../layout/keys.js';
import { script } from '../scripts/script.js';

/** `marking` is `on`, but some shards may lack their flag. `off` is stored, or clients would write back what they knew. */
export type EncryptionMark = 'marking' | 'on' | 'off';

/** See queues/lua/register.lua. */
interface Question {
  tag?: string;
  entry?: string;
  replace?: string;
  writes?: boolean;
}

interface Answer {
  format?: number;
  encryption?: EncryptionMark;
  entry?: string;
}

const register = script<Answer>('queues/register');

/** A namespace's format and its encryption mark, as this client last heard them. Every look at the registry brings both. */
export class NamespaceRecord {
  format: number | undefined;
  encryption: EncryptionMark | undefined;
  /** Called when `isEncrypted` has changed. */
  onChange = () => {};
  private readonly fleet: Prefixes;

  constructor(
    private readonly connection: Connection,
    private readonly namespace: string,
  ) {
    this.fleet = fleetPrefixes(namespace);
  }

  get isEncrypted(): boolean {
    return this.encryption === 'on' || this.encryption === 'marking';
  }

  /** Resolves with the queue's entry, if one was asked for. Rejects with `INCOMPATIBLE` for a server or format that won't do. */
  ask(question: Question, timeout?: number): Promise<string | undefined> {
    return this.connection.send(async (client) => {
      await checkServer(this.connection, this.namespace);
      const { format, encryption, entry } = await this.answerTo(question, client);
      if (format === undefined) {
        // Redis has lost both, or never had them. What this client knew is written back with its next write.
        if (this.encryption === 'on') this.hear('marking');
        return entry;
      }
      checkFormatVersion(this.namespace, format);
      rememberFormat(client, (this.format = format));
      this.hear(encryption);
      return entry;
    }, timeout);
  }

  hear(encryption: EncryptionMark | undefined): void {
    const wasEncrypted = this.isEncrypted;
    this.encryption = encryption;
    if (this.isEncrypted !== wasEncrypted) this.onChange();
  }

  private async answerTo(question: Question, client: RedisClient): Promise<Answer> {
    const args = { ...question, format: FORMAT_VERSION, wasEncrypted: this.isEncrypted || undefined };
    for (;;) {
      const answer = await register.run(client, this.fleet, args);
      if (answer.format !== undefined || !question.writes) return answer;
      await establishFormat(client, this.namespace);
    }
  }
}
