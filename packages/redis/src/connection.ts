import { performance } from 'node:perf_hooks';
import { after, DroverError, formatDuration, type Logger, silentLogger } from '@drover/core';
import type { Cluster, Redis, RedisOptions } from 'ioredis';
import { createRedisClient, type RedisClient } from './client.js';
import { ClusterMap } from './cluster-map.js';
import { Deadline } from './deadline.js';
import { isReply, reasonIn, toRefusal, turnsAway, wasNotRun } from './failures.js';
import { IdleCheck } from './idle-check.js';
import { Link } from './link.js';
import { Outage } from './outage.js';
import { SendOrder } from './send-order.js';
import { describeTarget, type RedisTarget } from './target.js';

export interface ConnectionOptions {
  target: RedisTarget;
  /** Told once when Redis goes away and once when it is back. */
  logger: Logger;
  /** How long `send` keeps trying by default. Without it, five seconds and as long as a large request may need. */
  timeout?: number;
  silenceLimit?: number;
  allowEviction?: boolean;
  /** ioredis settings. */
  overrides?: RedisOptions;
}

const RETRY_DELAY = { step: 50, longest: 250 };

/** One lazily opened, self-mending connection, and the rules for sending a command again. */
export class Connection {
  readonly client: RedisClient;
  readonly timeout: number;
  readonly allowEviction: boolean;
  readonly link: Link;
  private readonly target: RedisTarget;
  private readonly where: string;
  private readonly outage: Outage;
  private readonly idleCheck: IdleCheck;
  private readonly readyListeners = new Set<() => void>();
  /** The sends in progress, each by the function that makes it give up. */
  private readonly pending = new Map<() => void, Deadline>();
  private readonly orders = new WeakMap<object, SendOrder>();
  /** Set on a connection to a cluster, and on a dedicated connection to one of its nodes. */
  private map: ClusterMap | undefined;
  private readonly dedicatedOnes = new Set<Connection>();
  /** Of a dedicated connection: makes the one that it came from forget it. */
  private detach: (() => void) | undefined;
  /** The last error that ioredis reported of a connection. It may fail commands with the same. */
  private lastError: unknown;
  private closed = false;
  /** `performance.now()` when it last became ready. */
  readySince = 0;

  constructor({
    target: given,
    logger,
    timeout,
    silenceLimit = 5000,
    allowEviction = false,
    overrides,
  }: ConnectionOptions) {
    const target = (this.target = given.kind === 'cluster' ? { ...given, nodes: [...given.nodes] } : given);
    this.timeout = timeout ?? 5000;
    this.allowEviction = allowEviction;
    this.where = describeTarget(target);
    this.outage = new Outage(this.where, logger);
    this.client = createRedisClient(target, overrides);
    this.link = new Link(this.client, { silenceLimit, trustsUploads: timeout === undefined });
    this.idleCheck = new IdleCheck(this.client, () => this.reconnectDedicated());
    if (target.kind === 'cluster') this.map = new ClusterMap(this.client as Cluster, target.nodes);

    this.client.on('error', (error: Error & { command?: { name: string } }) => {
      this.lastError = error;
      // ioredis would go on in database 0.
      if (error.command?.name === 'select') this.client.disconnect(true);
      if (!this.closed) this.outage.begin(reasonIn(error));
    });
    this.client.on('node error', (error: Error) => {
      this.lastError = error;
      this.outage.onNodeFailure(reasonIn(error));
    });
    this.client.on('close', () => this.onFailure(undefined));
    this.client.on('ready', () => {
      this.outage.onConnected();
      this.readySince = performance.now();
      for (const listener of Array.from(this.readyListeners)) listener();
    });
  }

  get isReady(): boolean {
    return this.client.status === 'ready' && !this.closed;
  }

  /** Whether Redis, or a part of a cluster, is known to be out of service, as opposed to not yet tried. */
  get isDown(): boolean {
    return this.outage.isOn;
  }

  /** Whether Redis answers but turns this client away, which waiting will not mend. */
  get isRejected(): boolean {
    return this.outage.isOn && turnsAway(this.outage.reason ?? '');
  }

  get isClosed(): boolean {
    return this.closed;
  }

  /** Whether a command has been on its way for `millis`, so that one sent now would wait too. */
  isBackedUp(millis: number): boolean {
    const since = performance.now() - millis;
    for (const { triedAt = Infinity } of this.pending.values()) if (triedAt < since) return true;
    return false;
  }

  open(): void {
    // A failure is also an `error` event, and ioredis keeps trying.
    if (this.client.status === 'wait' && !this.closed) this.client.connect().catch(() => {});
  }

  /** Also opens those to a cluster's primaries, which otherwise wait for their first command. */
  openAll(): void {
    this.open();
    if (this.isReady) this.map?.openAll();
  }

  /**
   * Another connection, for a command that ties one up. It leaves it to this one to report outages.
   * On a cluster it is a plain connection to whichever node is the primary of `slot`.
   */
  dedicated(slot: number, options: Pick<ConnectionOptions, 'timeout' | 'silenceLimit'> = {}): Connection {
    const { target, map } = this;
    const server: RedisTarget =
      target.kind === 'single'
        ? target
        : {
            ...target,
            kind: 'single',
            options: { ...target.options.redisOptions, ...(target.nodes[0] as RedisOptions) },
          };
    const connection = new Connection({ target: server, logger: silentLogger, ...options });
    connection.map = map;
    const stopFollowing = map?.follow(connection.client as Redis, slot);
    this.dedicatedOnes.add(connection);
    connection.detach = () => {
      stopFollowing?.();
      this.dedicatedOnes.delete(connection);
    };
    return connection;
  }

  /** Calls `listener` after every connect and reconnect. Returns the function that stops listening. */
  onReady(listener: () => void): () => void {
    this.readyListeners.add(listener);
    return () => this.readyListeners.delete(listener);
  }

  /**
   * Runs `command`, and runs it again after a lost connection until `timeout` has passed, so it must be safe to repeat.
   * Rejects with `NOT_SENT` if Redis cannot have run it, and then never sends it later; otherwise with
   * `OUTCOME_UNKNOWN`, or with `REDIS_FULL` or `REDIS_ERROR` if Redis refused it.
   * Sends that pass the same object as `line` stay in order: none overtakes one that has to be repeated.
   */
  send<Reply>(command: (client: RedisClient) => Promise<Reply>, timeout = this.timeout, line?: object): Promise<Reply> {
    if (this.target.refusal) return Promise.reject(new DroverError('INVALID_ARGUMENT', this.target.refusal));
    const order = line && this.orderOf(line);
    return new Promise((resolve, reject) => {
      let mayHaveRun = false;
      let tries = 0;
      let dropsBefore: number | undefined;
      let readyBefore = 0;
      let stopWaiting: (() => void) | undefined;

      const finish = (gotThrough: boolean) => {
        deadline.cancel();
        stopWaiting?.();
        order?.leave(attempt, gotThrough);
        return this.pending.delete(giveUp);
      };
      const giveUp = () => {
        if (finish(false)) reject(this.unanswered(deadline.triedAt !== undefined || mayHaveRun, timeout));
      };
      const succeeded = (reply: Reply) => {
        this.outage.onSuccess();
        finish(true);
        resolve(reply);
      };
      const failed = (error: unknown) => {
        deadline.triedAt = undefined;
        const noneDropped = this.client.isCluster && this.map?.drops === dropsBefore;
        const isAsBefore = this.client.isCluster ? noneDropped : this.readySince === readyBefore;
        const refusal = toRefusal(error, {
          mayHaveRun,
          stayedUp: this.isReady && isAsBefore && error !== this.lastError,
          knowsCluster: this.map !== undefined,
          renewsCredentials: this.target.credentials !== undefined,
        });
        if (!refusal) this.onFailure(error);
        if (!this.pending.has(giveUp)) return;
        if (refusal) {
          finish(true);
          return reject(refusal);
        }
        mayHaveRun ||= !wasNotRun(error, noneDropped);
        order?.holdUp();
        if (deadline.hasPassed) return giveUp();
        stopWaiting = after(Math.min(tries * RETRY_DELAY.step, RETRY_DELAY.longest), attempt);
      };
      const attempt = () => {
        stopWaiting?.();
        if (deadline.triedAt !== undefined || order?.admits(attempt) === false) return;
        if (!this.isReady) {
          order?.holdUp();
          stopWaiting = this.onReady(attempt);
          return this.open();
        }
        deadline.triedAt = performance.now();
        tries++;
        dropsBefore = this.map?.drops;
        readyBefore = this.readySince;
        this.idleCheck.beforeSend();
        command(this.client).then(succeeded, failed);
      };

      const deadline = new Deadline(timeout, this.link, giveUp);
      this.pending.set(giveUp, deadline);
      order?.join(attempt);
      if (this.closed) giveUp();
      else attempt();
    });
  }

  /** Drops the socket at once. Sends in progress reject. */
  close(): void {
    if (this.closed) return;
    this.closed = true;
    this.detach?.();
    this.outage.cancelRecovery();
    for (const giveUp of Array.from(this.pending.keys())) giveUp();
    if (this.client.status !== 'wait') this.client.disconnect();
  }

  /** The error for a request that got no answer in time. */
  unanswered(mayHaveRun: boolean, timeout = this.timeout): DroverError {
    const cause = this.outage.reason === undefined ? undefined : new Error(this.outage.reason);
    const why = this.whyUnanswered(formatDuration(timeout));
    return mayHaveRun
      ? new DroverError('OUTCOME_UNKNOWN', `${why}. The request was sent, and may have taken effect.`, { cause })
      : new DroverError('NOT_SENT', `${why}. Nothing was written, so it is safe to try again.`, { cause });
  }

  /** What dropped this connection has likely dropped them too, and they would be slow to find out. */
  private reconnectDedicated(): void {
    for (const connection of this.dedicatedOnes) if (connection.isReady) connection.client.disconnect(true);
  }

  private whyUnanswered(time: string): string {
    const { reason } = this.outage;
    if (this.closed) return `The connection to ${this.where} was closed`;
    if (reason !== undefined && turnsAway(reason)) return `Could not connect to ${this.where} (${reason})`;
    if (reason === undefined && this.target.credentials?.isAsking) {
      return `Could not connect to ${this.where} within ${time} (credentials() has not answered)`;
    }
    return `No answer from ${this.where} within ${time}${reason === undefined ? '' : ` (${reason})`}`;
  }

  /** `error` is that of a command, if one failed. */
  private onFailure(error: unknown): void {
    if (this.closed) return;
    if (isReply(error)) this.outage.onPutOff(error.message);
    // The socket's own error says more than that of a command which it took with it.
    else this.outage.onFailure(error && !this.outage.reason ? reasonIn(error as Error) : undefined);
    this.map?.refresh();
  }

  private orderOf(line: object): SendOrder {
    const order = this.orders.get(line) ?? new SendOrder();
    this.orders.set(line, order);
    return order;
  }
}
