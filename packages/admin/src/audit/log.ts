import { randomBytes } from 'node:crypto';
import { checkBoolean, checkIdentifier, checkInteger, checkOptions, clip, invalid, toEpochMillis } from '@drover/core';
import type { Engine } from '@drover/engine';
import { AUDIT_SECTIONS, AuditStore, POSITIONS_PER_MS, type AuditSection } from '@drover/engine/admin';
import type { AuditAdmin, AuditEntry, AuditQuery } from '../api/audit.js';

/** What is stored of an entry. Redis adds the time. */
export interface Note extends Omit<AuditEntry, 'at'> {
  /** Of a bulk change that can go on: a digest of its cursor. */
  next?: string;
}

const MAX_ACTOR = 200;
const MAX_TARGET = 1400;
const MAX_DETAIL = 4096;
const READ_AT_ONCE = 500;
const QUERY_OPTIONS = ['since', 'until', 'queue', 'target', 'actor', 'traffic', 'cursor', 'limit'];

export class AuditLog {
  private readonly store: AuditStore;

  constructor(engine: Engine) {
    this.store = new AuditStore(engine);
  }

  /** Resolves with the stored text, by which a later note can replace it. */
  async write(section: AuditSection, note: Note, replaces?: string): Promise<string> {
    const text = JSON.stringify({
      ...note,
      actor: clip(note.actor, MAX_ACTOR),
      target: clip(note.target, MAX_TARGET),
      detail: JSON.stringify(note.detail).length > MAX_DETAIL ? { tooLarge: true } : note.detail,
      nonce: randomBytes(9).toString('base64url'),
    });
    await this.store.add(section, text, replaces);
    return text;
  }

  /** The recent entry of a bulk change that stopped at this cursor. */
  async findUnfinished(next: string): Promise<{ note: Note; text: string } | undefined> {
    const found = (await this.store.read(['changes'], READ_AT_ONCE)).find(({ text }) => parse(text)?.next === next);
    const note = found && parse(found.text);
    return note && { note, text: found.text };
  }

  readonly list: AuditAdmin['list'] = async (query = {}) => {
    checkOptions(query, QUERY_OPTIONS, 'the query of audit.list');
    const limit = checkInteger(query.limit ?? 50, 'limit', 1, 1000);
    const hasTraffic = checkBoolean(query.traffic ?? true, 'traffic');
    const sections = AUDIT_SECTIONS.filter((section) => hasTraffic || section !== 'traffic');
    const wanted = toWanted(query);
    const count = wanted.length > 0 ? READ_AT_ONCE : limit + 1;
    const { from, end } = toBounds(query);
    let below = end;

    const items: AuditEntry[] = [];
    for (;;) {
      const stored = await this.store.read(sections, count, from, below);
      for (const { position, text } of stored) {
        const note = parse(text);
        if (note && wanted.every(([field, value]) => note[field] === value)) {
          if (items.length === limit) return { items, cursor: String(below) };
          items.push(toEntry(note, position));
        }
        below = position;
      }
      if (stored.length < count) return { items };
    }
  };
}

function toWanted(query: AuditQuery) {
  if (query.queue !== undefined) checkIdentifier(query.queue, 'queue');
  return (['queue', 'target', 'actor'] as const).flatMap((field) => {
    const value = query[field];
    if (value === undefined) return [];
    if (typeof value !== 'string' || value === '') throw invalid(field, 'text that is not empty', value);
    return [[field, value] as const];
  });
}

function toBounds({ since, until, cursor }: AuditQuery) {
  if (cursor !== undefined && !(typeof cursor === 'string' && /^\d{16}$/.test(cursor))) {
    throw invalid('cursor', 'one that audit.list returned', cursor);
  }
  const from = since === undefined ? 0 : toEpochMillis(since, 'since') * POSITIONS_PER_MS;
  const below = until === undefined ? Infinity : toEpochMillis(until, 'until') * POSITIONS_PER_MS;
  return { from, end: Math.min(below, Number(cursor ?? Infinity)) };
}

function toEntry({ actor, action, target, queue, detail }: Note, position: number): AuditEntry {
  const at = new Date(Math.floor(position / POSITIONS_PER_MS));
  return { at, actor, action, target, ...(queue !== undefined && { queue }), detail };
}

/** One that is damaged does not hide the others. */
function parse(text: string): Note | undefined {
  try {
    const note = JSON.parse(text) as Note;
    return typeof note.action === 'string' ? note : undefined;
  } catch {
    return undefined;
  }
}
