import type { RedisOptions } from 'ioredis';
import { formatDuration } from './duration.js';
import { messageOf } from './error-record.js';
import { DroverError } from './errors.js';
import type { Logger } from './logger.js';
import { createRedisClient, type RedisClient } from './redis-client.js';
import { describeTarget, type RedisTarget } from './redis-target.js';
import { after } from './timers.js';

export interface ConnectionOptions {
  target: RedisTarget;
  /** Told once when Redis goes away and once when it is back. */
  logger: Logger;
  /** How long `send` keeps trying by default. */
  timeout?: number;
  /** ioredis settings, such as a longer `socketTimeout` for a connection that blocks. */
  overrides?: RedisOptions;
}

/** Replies which say that the command was not run, and that it may work in a moment. */
const TRY_AGAIN = /\b(LOADING|READONLY|TRYAGAIN|CLUSTERDOWN|MASTERDOWN|BUSY|UNBLOCKED|NOREPLICAS|MOVED|ASK)\b/;
const NEVER_WRITTEN = /Stream isn't writeable|Cluster isn't ready/;
const REJECTED = /WRONGPASS|NOAUTH|DB index|certificate/;
const RETRY_DELAY = 50;
/** A server that is silent for this long while it owes a reply is taken for gone. */
const SILENCE_LIMIT = 5000;

/** One lazily opened, self-mending connection, and the rules for sending a command again. */
export class Connection {
  readonly client: RedisClient;
  readonly timeout: number;
  private readonly where: string;
  private readonly readyListeners = new Set<() => void>();
  /** The sends in progress, each as the function that makes it give up. */
  private readonly pending = new Set<() => void>();
  private lastFailure: string | undefined;
  private inOutage = false;
  private closed = false;
  /** `performance.now()` when it last became ready. */
  readySince = 0;

  constructor({ target, logger, timeout = 5000, overrides }: ConnectionOptions) {
    this.timeout = timeout;
    this.where = describeTarget(target);
    this.client = createRedisClient(target, { socketTimeout: SILENCE_LIMIT, ...overrides });
    this.client.on('error', (error: Error & { command?: { name: string }; code?: string; lastNodeError?: Error }) => {
      // Only the message is kept: an ioredis error carries its command, which for AUTH is the password.
      this.lastFailure = error.lastNodeError?.message ?? (error.message || error.code);
      // ioredis would go on in database 0.
      if (error.command?.name === 'select') this.client.disconnect(true);
      if (this.inOutage || this.closed) return;
      this.inOutage = true;
      logger.warn({ reason: this.lastFailure }, `cannot reach ${this.where}; trying again until it answers`);
    });
    this.client.on('ready', () => {
      if (this.inOutage) logger.warn({}, `reached ${this.where} again`);
      this.inOutage = false;
      this.lastFailure = undefined;
      this.readySince = performance.now();
      for (const listener of Array.from(this.readyListeners)) listener();
    });
  }

  get isReady(): boolean {
    return this.client.status === 'ready' && !this.closed;
  }

  /** Whether Redis is known to be unreachable, as opposed to not yet tried. */
  get isDown(): boolean {
    return this.inOutage;
  }

  /** Whether Redis answers but turns this client away, which waiting will not mend. */
  get isRejected(): boolean {
    return this.inOutage && REJECTED.test(this.lastFailure ?? '');
  }

  get isClosed(): boolean {
    return this.closed;
  }

  open(): void {
    // A failure is also an `error` event, and ioredis keeps trying.
    if (this.client.status === 'wait' && !this.closed) this.client.connect().catch(() => {});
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
   */
  send<Reply>(command: (client: RedisClient) => Promise<Reply>, timeout = this.timeout): Promise<Reply> {
    return new Promise((resolve, reject) => {
      let inFlight = false;
      let mayHaveRun = false;
      let stopWaiting: (() => void) | undefined;

      const finish = () => {
        cancelDeadline();
        stopWaiting?.();
        return this.pending.delete(giveUp);
      };
      const giveUp = () => {
        if (finish()) reject(this.unanswered(inFlight || mayHaveRun, timeout));
      };
      const succeeded = (reply: Reply) => {
        finish();
        resolve(reply);
      };
      const failed = (error: unknown) => {
        inFlight = false;
        if (!this.pending.has(giveUp)) return;
        const refusal = toRefusal(error, mayHaveRun);
        if (refusal) {
          finish();
          return reject(refusal);
        }
        this.lastFailure ??= messageOf(error);
        // A cluster client follows redirections itself, so its last error does not speak for every try.
        mayHaveRun ||= !NEVER_WRITTEN.test(messageOf(error)) && (this.client.isCluster || !isReply(error));
        stopWaiting = after(RETRY_DELAY, attempt);
      };
      const attempt = () => {
        stopWaiting?.();
        if (!this.isReady) {
          stopWaiting = this.onReady(attempt);
          return this.open();
        }
        inFlight = true;
        command(this.client).then(succeeded, failed);
      };

      // After a blocked event loop, timers come before I/O: let a reply that is already here be read first.
      const cancelDeadline = after(timeout, () => (inFlight ? setImmediate(giveUp) : giveUp()));
      this.pending.add(giveUp);
      if (this.closed) giveUp();
      else attempt();
    });
  }

  /** Drops the socket at once. Sends in progress reject. */
  close(): void {
    if (this.closed) return;
    this.closed = true;
    for (const giveUp of Array.from(this.pending)) giveUp();
    if (this.client.status !== 'wait') this.client.disconnect();
  }

  /** The error for a request that got no answer in time. */
  unanswered(mayHaveRun: boolean, timeout = this.timeout): DroverError {
    const cause = this.lastFailure === undefined ? undefined : new Error(this.lastFailure);
    const why = this.closed
      ? `The connection to ${this.where} was closed`
      : `No answer from ${this.where} within ${formatDuration(timeout)}${cause ? ` (${cause.message})` : ''}`;
    return mayHaveRun
      ? new DroverError('OUTCOME_UNKNOWN', `${why}. The request was sent, and may have taken effect.`, { cause })
      : new DroverError('NOT_SENT', `${why}. Nothing was written, so it is safe to try again.`, { cause });
  }
}

function isReply(error: unknown): error is Error {
  return error instanceof Error && error.name === 'ReplyError';
}

/** The error for a failure that sending again would not mend. */
function toRefusal(error: unknown, mayHaveRun: boolean): Error | undefined {
  if (error instanceof DroverError || error instanceof TypeError || error instanceof RangeError) return error;
  if (!isReply(error) || TRY_AGAIN.test(error.message)) return undefined;
  const cause = new Error(error.message);
  if (mayHaveRun) {
    const message = `The request may have taken effect before the connection was lost; Redis refused its repeat: ${error.message}`;
    return new DroverError('OUTCOME_UNKNOWN', message, { cause });
  }
  return /\bOOM\b/.test(error.message)
    ? new DroverError(
        'REDIS_FULL',
        'Redis is at its maxmemory. Let workers drain it, keep fewer finished tasks, or give it more memory.',
        { cause },
      )
    : new DroverError('REDIS_ERROR', `Redis refused the request: ${error.message}`, { cause });
}
