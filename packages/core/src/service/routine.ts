import { messageOf } from '../errors/error-record.js';
import { isUnanswered } from '../errors/drover-error.js';
import type { Logger } from '../telemetry/logger.js';
import { after } from './timers.js';

export interface RoutineOptions {
  /** What it does, for the log: "renew leases". */
  purpose: string;
  logger: Logger;
  /** The rest between passes. */
  every: number;
  /** What times the rests, in place of a plain timer. */
  timer?: typeof after;
  /** One bounded pass. It may return a different rest, such as 0 when it left work undone. */
  runOnce: () => Promise<number | void>;
}

/** A background role: a loop around `runOnce` that never overlaps itself and never dies of an error. */
export class Routine {
  private cancelRest: (() => void) | undefined;
  private pass: Promise<void> | undefined;
  private active = false;
  private woken = false;
  private lastComplaint: string | undefined;

  constructor(private readonly options: RoutineOptions) {}

  start(firstRest = 0): this {
    this.active = true;
    this.rest(firstRest);
    return this;
  }

  /** Runs a pass now, or right after the current one. */
  wake(): void {
    if (!this.active) return;
    this.cancelRest?.();
    if (this.pass) this.woken = true;
    else this.pass = this.run();
  }

  /** No pass starts after the call. The promise is that of the current one. */
  async stop(): Promise<void> {
    this.active = false;
    this.cancelRest?.();
    await this.pass;
  }

  private rest(millis: number): void {
    this.cancelRest = (this.options.timer ?? after)(millis, () => this.wake());
  }

  private async run(): Promise<void> {
    let rest = this.options.every;
    this.woken = false;
    try {
      rest = (await Promise.resolve().then(this.options.runOnce)) ?? rest;
      this.lastComplaint = undefined;
    } catch (error) {
      this.complain(error);
    }
    this.pass = undefined;
    if (this.woken) this.wake();
    else if (this.active) this.rest(rest);
  }

  private complain(error: unknown): void {
    // The connection reports an outage once, for everyone.
    if (!this.active || isUnanswered(error) || messageOf(error) === this.lastComplaint) return;
    this.lastComplaint = messageOf(error);
    this.options.logger.error({ err: error }, `could not ${this.options.purpose}`);
  }
}
