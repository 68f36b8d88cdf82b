import { checkArray, checkIdentifier, DroverError, invalid, type Producer } from '@drover/core';

export interface RelayRow {
  /** From `prepare`. */
  record: string;
  /** Milliseconds since the row was inserted, on the database's clock. They come off its delay and its `expiresIn`. */
  age: number;
}

export type RowOutcome =
  /** Redis has it, now or from an earlier send, or it has been dequeued. `id` is the record's own. Delete the row. */
  | { status: 'sent'; id: string }
  /** It can never be sent. Set the row aside. The error quotes nothing of the task's data. */
  | { status: 'refused'; error: DroverError }
  /**
   * Not now. Keep the row. An outage or a full Redis holds up `all`, so pause. A row that this relay's settings or version
   * rule out holds up the later rows of its `queue`, and one of another namespace `nothing`.
   */
  | { status: 'later'; error: DroverError; holdsUp: 'all' | 'queue' | 'nothing' }
  /** Another relay has been at work since `begin`, so the row may be gone. Begin again, with no pause. */
  | { status: 'stale' };

export interface RelayRound {
  /**
   * Resolves with an outcome for each row, and rejects only for a bad argument. No row is written after an earlier one of
   * its queue that is `later` or `stale`, unless that is bound for another shard. Tasks with one key share a shard.
   */
  send(rows: readonly RelayRow[]): Promise<RowOutcome[]>;
}

/**
 * The way from an outbox table into Redis, which makes one task of each row whatever crashes. For each batch, a relay must:
 *
 * 1. Call `begin`, before the query or snapshot that reads the rows.
 * 2. Read the oldest rows, and `send` them in that order, through that round.
 * 3. Delete the rows that are `sent`, set aside those that are `refused`, and commit.
 * 4. Only once that commit is confirmed, `forget` the ids that were sent.
 *
 * Steps 3 and 4 may overlap the next batch, if that cannot read the same rows. Two sends must not overlap, or tasks lose
 * their order. Until step 4 Redis remembers the ids, without expiry. So a relay that takes over, or whose step 3 or 4 has
 * failed, calls `remembered`, then looks those ids up in its table, and forgets the ones that have no row.
 */
export interface RelayPort {
  /** It does no I/O. */
  begin(): RelayRound;
  /** Safe to repeat. */
  forget(ids: readonly string[]): Promise<void>;
  /** The ids that this outbox has sent and not forgotten. It asks every shard of every queue. */
  remembered(): Promise<string[]>;
}

/** No message quotes a record. One that is damaged is its row's own trouble. */
export function checkRows(rows: readonly RelayRow[]): void {
  if (!Array.isArray(rows as unknown) || rows.some((row) => typeof row !== 'object' || row === null)) {
    throw new DroverError('INVALID_ARGUMENT', 'rows must be an array of { record, age }.');
  }
  // Drivers give some numeric columns as text.
  const index = rows.findIndex(({ age }) => !Number.isFinite(age));
  if (index >= 0) throw invalid(`rows[${index}].age`, 'a number of milliseconds', rows[index]?.age);
}

export function checkIds(ids: readonly string[]): readonly string[] {
  const index = checkArray(ids, 'ids').findIndex((id) => typeof id !== 'string');
  if (index >= 0) throw invalid(`ids[${index}]`, "the id of a row's outcome", ids[index]);
  return ids;
}

type Opener = (outbox: string) => RelayPort;

/** The producer may be from another copy of the package. */
const OPENER = Symbol.for('drovermq.openRelayPort');

export function withRelayPort(producer: Producer, open: Opener): Producer {
  return Object.assign(producer, { [OPENER]: open });
}

/** `outbox` names the table: the same for all its relays, and for no other table. Each relay opens one port. It does no I/O. */
export function openRelayPort(producer: Producer, outbox: string): RelayPort {
  const open = (producer as { [OPENER]?: Opener } | undefined)?.[OPENER];
  if (open) return open(checkIdentifier(outbox, 'outbox'));
  const message =
    "A relay needs a producer from createProducer. A recording producer, or a pool's ctx.producer, can only prepare.";
  throw new DroverError('INVALID_ARGUMENT', message);
}
