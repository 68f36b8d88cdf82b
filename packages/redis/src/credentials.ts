import { performance } from 'node:perf_hooks';
import { messageOf, startTimer } from '@drover/core';

/** What a connection signs in with. Without `username`, that of the URL or the options applies. */
export interface RedisCredentials {
  username?: string;
  password: string;
}

export type CredentialsProvider = () => RedisCredentials | Promise<RedisCredentials>;

/** How the reason begins when a connection fails for want of credentials. */
export const CREDENTIALS_FAILED = 'credentials() failed';
const PATIENCE = 10_000;

/**
 * Asks the application for credentials at each connect. Connects that overlap share one answer, and so do those that follow
 * it sooner than it took: a cluster client makes three in a row, which would triple a slow answer.
 */
export class CredentialSource {
  private asking: Promise<RedisCredentials> | undefined;
  private last: { credentials: RedisCredentials; sharedUntil: number } | undefined;
  private readonly listeners = new Set<(credentials: RedisCredentials) => void>();

  constructor(private readonly provider: CredentialsProvider) {}

  get isAsking(): boolean {
    return this.asking !== undefined;
  }

  ask(): Promise<RedisCredentials> {
    if (this.last && performance.now() < this.last.sharedUntil) return Promise.resolve(this.last.credentials);
    return (this.asking ??= this.askProvider().finally(() => (this.asking = undefined)));
  }

  /** Calls `listener` with every answer. Returns the function that stops listening. */
  onAnswer(listener: (credentials: RedisCredentials) => void): () => void {
    this.listeners.add(listener);
    return () => this.listeners.delete(listener);
  }

  private async askProvider(): Promise<RedisCredentials> {
    const askedAt = performance.now();
    let cancelTimer: (() => void) | undefined;
    const tooLate = new Promise<never>((_, reject) => {
      cancelTimer = startTimer(PATIENCE, () => reject(new Error('it gave no answer within 10s')), { unref: true });
    });
    try {
      const credentials = checkCredentials(await Promise.race([this.provider.call(undefined), tooLate]));
      const now = performance.now();
      this.last = { credentials, sharedUntil: now + (now - askedAt) };
      for (const listener of this.listeners) listener(credentials);
      return credentials;
    } catch (error) {
      throw new Error(`${CREDENTIALS_FAILED}: ${messageOf(error)}`);
    } finally {
      cancelTimer?.();
    }
  }
}

/** The message shows nothing of the answer, which may be the secret in another shape. */
function checkCredentials(answer: Partial<RedisCredentials> | undefined): RedisCredentials {
  const { username, password } = answer ?? {};
  if (typeof password === 'string' && password !== '' && typeof (username ?? '') === 'string') {
    return { username, password };
  }
  throw new Error('it must return { username, password }, both text, of which username may be left out');
}
