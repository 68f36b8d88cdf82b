import { performance } from 'node:perf_hooks';
import { type Logger, startTimer } from '@drover/core';

/** Failures that go on for this long are an outage, and this long without one ends it. */
const PATIENCE = 1000;

/** Tells an outage from a hiccup, and logs its start and its end, once each. */
export class Outage {
  isOn = false;
  /** Why the last try failed. Only a message is kept: an ioredis error carries its command, which may be AUTH. */
  reason: string | undefined;
  private failingSince: number | undefined;
  private wasPutOff = false;
  private cancelRecoveryTimer: (() => void) | undefined;

  constructor(
    private readonly where: string,
    private readonly logger: Logger,
  ) {}

  begin(reason: string | undefined): void {
    this.onFailure(reason);
    this.announce();
  }

  onFailure(reason: string | undefined): void {
    this.reason = reason ?? this.reason;
    this.failingSince ??= performance.now();
    this.cancelRecovery();
    if (performance.now() - this.failingSince >= PATIENCE) this.announce();
  }

  /** Keeps the reason why one node of a cluster failed, for the case that a call fails with it. */
  onNodeFailure(reason: string | undefined): void {
    this.reason = reason ?? this.reason;
  }

  /** Redis answered, but cannot serve for now. A new connection is then no sign that things have changed. */
  onPutOff(reason: string): void {
    this.wasPutOff = true;
    this.onFailure(reason);
  }

  onConnected(): void {
    if (!this.wasPutOff) this.end();
  }

  /** One success proves little: a replica answers reads, and a cluster's other primaries go on. */
  onSuccess(): void {
    if (this.failingSince === undefined && this.reason === undefined) return;
    this.cancelRecoveryTimer ??= startTimer(PATIENCE, () => this.end(), { unref: true });
  }

  private end(): void {
    if (this.isOn) this.logger.warn({}, `reached ${this.where} again`);
    this.cancelRecovery();
    this.isOn = this.wasPutOff = false;
    this.reason = this.failingSince = undefined;
  }

  /** Forgets the successes so far, so that they do not end the outage. */
  cancelRecovery(): void {
    this.cancelRecoveryTimer?.();
    this.cancelRecoveryTimer = undefined;
  }

  private announce(): void {
    if (this.isOn) return;
    this.isOn = true;
    this.logger.warn({ reason: this.reason }, `cannot reach ${this.where}; trying again until it answers`);
  }
}
