import { DroverError, hasCode, Routine, settlesWithin, summarizeError, toErrorRecord } from '@drover/core';
import type { Logger, Producer } from '@drover/core';
import { openRelayPort, type RelayLink } from '@drover/producer';
import type { Pool } from '../pg.js';
import type { Table } from '../table.js';
import { Connection } from './connection.js';
import { Rows } from './rows.js';
import { Sender } from './sender.js';

export interface RelayParts {
  producer: Producer;
  link: RelayLink;
  pool: Pool;
  table: Table;
  logger: Logger;
  pollInterval: number;
  listen: boolean;
  stopping: AbortSignal;
  onSent: (count: number) => void;
}

const REST_AFTER_FAILURE = 500;
/** The relay that has the lock may not have heard of the row that woke this one, so this one keeps asking. */
const REST_WHILE_BUSY = { first: 5, longest: 250 };
/** It doubles after each silence, so that a slow link or a bloated table only delays. */
const PATIENCE = { first: 10_000, longest: 320_000 };
const STOP_GRACE = 2000;

/** Decides when to send, keeps a connection to do it on, and knows what is wrong. */
export class Relay {
  private readonly routine: Routine;
  private connection: Connection | undefined;
  private sender: Sender | undefined;
  private failure: string | undefined;
  /** Why rows are left for another relay, as the log last said. */
  private leftFor: string | undefined;
  private hasPassed = false;
  private busyRest = 0;
  private patience = PATIENCE.first;

  constructor(private readonly parts: RelayParts) {
    const { logger } = parts;
    const runOnce = () => this.runOnce();
    this.routine = new Routine({ purpose: 'relay the outbox', logger, every: parts.pollInterval, runOnce });
  }

  /** Why it cannot send, if it cannot. */
  get problem(): string | undefined {
    if (this.parts.link.isDown()) return 'Redis is unreachable';
    if (this.failure || !this.hasPassed) return this.failure ?? 'starting';
    // If it has met only rows that it cannot send, the fault is likely in its own settings.
    return this.sender?.hasSent ? undefined : this.leftFor;
  }

  start(): void {
    this.routine.start();
  }

  /** A batch that is cut short is safe to send again, so it waits only briefly. */
  async stop(): Promise<void> {
    const finished = this.routine.stop().then(() => this.sender?.finish());
    if (!this.parts.link.isDown()) await settlesWithin(finished, STOP_GRACE);
    this.connection?.close();
  }

  private async runOnce(): Promise<number | undefined> {
    try {
      // Before any transaction, which would otherwise stay open for as long as Redis takes to fail.
      await this.parts.link.reach();
      const sender = this.connection?.isOpen && this.sender ? this.sender : await this.connect();
      const setback = await sender.drain();
      if (typeof setback === 'object') throw setback;
      if (!setback) await sender.tidy();
      this.noteSuccess();
      const { first, longest } = REST_WHILE_BUSY;
      this.busyRest = setback === 'busy' ? Math.min(2 * this.busyRest || first, longest) : 0;
      if (setback) return this.busyRest;
      const { reason, rest } = sender.passedOver;
      this.noteLeft(reason?.message);
      return reason && Math.min(rest, this.parts.pollInterval);
    } catch (error) {
      if (!this.parts.stopping.aborted) this.noteFailure(error);
      return REST_AFTER_FAILURE;
    }
  }

  private async connect(): Promise<Sender> {
    const { pool, table, producer, stopping, listen } = this.parts;
    this.sender = undefined;
    stopping.throwIfAborted();
    const connection = new Connection(await pool.connect(), table, () => this.patience);
    if (stopping.aborted) connection.close();
    this.connection = connection;
    const rows = new Rows(connection, table);
    const port = openRelayPort(producer, await rows.identity());
    // While sends fail, each insert would cost another try.
    if (listen) await connection.listen(() => this.failure ?? this.routine.wake());
    return (this.sender = new Sender({ ...this.parts, rows, port }));
  }

  private noteSuccess(): void {
    const { logger, table } = this.parts;
    if (this.failure) {
      logger.info({ table: table.label }, 'the outbox is relayed again');
      // It has ignored NOTIFY until now.
      this.routine.wake();
    }
    [this.failure, this.hasPassed, this.patience] = [undefined, true, PATIENCE.first];
  }

  private noteLeft(reason: string | undefined): void {
    const { logger, table } = this.parts;
    if (reason && reason !== this.leftFor) {
      logger.warn({ table: table.label, reason }, 'leaves rows of the outbox for a relay that can send them');
    }
    this.leftFor = reason;
  }

  private noteFailure(error: unknown): void {
    const { logger, link, table } = this.parts;
    if (hasCode(error, 'TIMEOUT')) this.patience = Math.min(2 * this.patience, PATIENCE.longest);
    // Only the text: an error of `pg` can carry a row's values, or the client with its password.
    const summary = summarizeError(toErrorRecord(error));
    const reason = error instanceof DroverError ? error.message : `Postgres failed: ${summary}`;
    const isToldAlready = reason === this.failure || (link.isDown() && logger === link.logger);
    if (!isToldAlready) logger.warn({ table: table.label, reason }, 'cannot relay the outbox, and will keep trying');
    this.failure = reason;
  }
}
