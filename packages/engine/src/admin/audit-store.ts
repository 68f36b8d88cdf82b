import type { Engine } from '../engine.js';
import { redisKey } from '../layout/keys.js';
import { pairs, script } from '../scripts/script.js';

const MIB = 1024 * 1024;

/** Each is bounded by itself, so that what is frequent never pushes out what is rare. */
const SECTIONS = {
  changes: { entries: 10_000, bytes: 3 * MIB },
  tasks: { entries: 5000, bytes: 1.5 * MIB },
  sent: { entries: 2000, bytes: MIB / 2 },
  traffic: { entries: 2000, bytes: MIB / 2 },
};

export type AuditSection = keyof typeof SECTIONS;
export const AUDIT_SECTIONS = Object.keys(SECTIONS) as AuditSection[];

/** An entry's position is unique, and is this many times its time in milliseconds, or a little more. */
export const POSITIONS_PER_MS = 1000;

export interface StoredAuditEntry {
  position: number;
  text: string;
}

const add = script<true>('admin/audit');

/** The audit log's entries, as texts. No two may be the same, since that is how a resend is told. */
export class AuditStore {
  constructor(private readonly engine: Engine) {}

  async add(section: AuditSection, entry: string, replaces?: string): Promise<void> {
    const args = { ...SECTIONS[section], section, key: this.keyOf(section), entry, replaces };
    await this.engine.run(add, this.engine.fleet, args);
  }

  /** The newest `count` whose positions are at least `from` and less than `below`. */
  async read(sections: AuditSection[], count: number, from = 0, below = Infinity): Promise<StoredAuditEntry[]> {
    const highest = below === Infinity ? '+inf' : `(${below}`;
    const readOne = (section: AuditSection) =>
      this.engine.connection.send((client) =>
        client.zrange(this.keyOf(section), highest, String(from), 'BYSCORE', 'REV', 'LIMIT', 0, count, 'WITHSCORES'),
      );
    return (await Promise.all(sections.map(readOne)))
      .flatMap((flat) => pairs<string>(flat.flat()))
      .map(([text, score]) => ({ text, position: Number(score) }))
      .sort((a, b) => b.position - a.position)
      .slice(0, count);
  }

  private keyOf(section: AuditSection): string {
    return redisKey(this.engine.fleet, 'audit', section);
  }
}
