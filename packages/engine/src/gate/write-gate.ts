import { DroverError, hasCode } from '@drover/core';
import type { Engine } from '../engine.js';
import { markEncrypted } from './mark.js';

/**
 * Says whether this client may write users' data. One that encrypts first marks the namespace as encrypted. One that
 * has no secret is refused there. One that has secrets and only reads with them always may.
 */
export class WriteGate {
  readonly hasSecret: boolean;
  private readonly encrypts: boolean;
  private marking: Promise<void> | undefined;
  private asking: Promise<unknown> | undefined;

  constructor(private readonly engine: Engine) {
    this.hasSecret = engine.cipher.fingerprints.length > 0;
    this.encrypts = engine.cipher.sealsWith !== undefined;
  }

  /** Whether it has no secret, in a namespace that was encrypted when it last heard. */
  get isShut(): boolean {
    return !this.hasSecret && this.engine.record.isEncrypted;
  }

  /** Whether `admit` has nothing to do. `isSealed` is for data that another client has encrypted. */
  admitsAtOnce(isSealed = false): boolean {
    return isSealed || this.encrypts ? this.engine.record.encryption === 'on' : !this.isShut;
  }

  /**
   * For a write whose script looks at its shard's flag. Rejects with `INCOMPATIBLE` or `NO_SECRET`. Callers that overlap
   * share one request, and resume in their order.
   */
  async admit(isSealed = false, timeout?: number): Promise<void> {
    if (this.admitsAtOnce(isSealed)) return;
    if (isSealed || this.encrypts) {
      return (this.marking ??= markEncrypted(this.engine, timeout).finally(() => (this.marking = undefined)));
    }
    // An operator may have turned it off since.
    await (this.asking ??= this.engine.record.ask({ writes: true }, timeout).finally(() => (this.asking = undefined)));
    this.refuseIfShut();
  }

  /** For any other write. It asks Redis every time. */
  async admitAfresh(): Promise<void> {
    await this.engine.record.ask({ writes: true }).catch((error: unknown) => {
      throw hasCode(error, 'OUTCOME_UNKNOWN') ? this.engine.connection.unanswered(false) : error;
    });
    this.refuseIfShut();
    await this.admit();
  }

  /** It goes by what this client has heard, and does no I/O. */
  refuseIfShut(): void {
    if (this.isShut) throw this.refusal();
  }

  /** For a caller that never waits for Redis. It asks in the background, in case an operator has turned it off since. */
  refuseOffline(): void {
    if (this.isShut) this.admit().catch(() => {});
    this.refuseIfShut();
  }

  /** For a script's answer `NEEDS_SECRET`. Returns the error to throw. */
  onRefused(): DroverError {
    this.engine.record.hear('marking');
    return this.refusal();
  }

  refusal(): DroverError {
    const problem = `The namespace "${this.engine.namespace}" is encrypted, and this process has no secret, so it may write no data.`;
    return new DroverError('NO_SECRET', `${problem} Set DROVER_ENCRYPTION_SECRETS, or pass encryption.secrets.`);
  }
}
