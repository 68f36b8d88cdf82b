import { DroverError, hasCode } from '@drover/core';
import type { Connection, RedisClient } from '@drover/redis';
// @ts-expect-error Its types do not resolve under `nodenext`, so the part that we use is described below.
import RedlockLibrary from 'redlock';
import { majorityOf } from './quorum.js';
import { scriptSource } from './storage.js';

interface Lock {
  resources: string[];
  value: string;
  expiration: number;
}

interface Votes {
  attempts: Promise<{ votesAgainst: Map<Voter, Error> }>[];
}

interface Library {
  acquire(resources: string[], duration: number): Promise<Lock>;
  extend(lock: Lock, duration: number): Promise<Votes>;
  release(lock: Lock): Promise<unknown>;
}

type LibraryClass = new (clients: Voter[], settings: object, scripts: object) => Library;

const evenWhenFull = (source: string) => `#!lua flags=allow-oom\n${source}`;
const isRefusal = (error: Error) => error.name === 'ResourceLockedError';

/**
 * One key locked on a majority of servers. Where the library throws one error for everything, here a refusal is a
 * return value and only an outage rejects.
 */
export class Redlock {
  private readonly library: Library;
  private readonly majority: number;

  constructor(
    servers: readonly Connection[],
    private readonly key: string,
    timeout: number,
  ) {
    this.majority = majorityOf(servers.length);
    this.library = new (RedlockLibrary as LibraryClass)(
      servers.map((server) => new Voter(server, timeout)),
      // A lock won after the library's own retries already counts as expired.
      { retryCount: 0 },
      { acquireScript: evenWhenFull, extendScript: () => scriptSource('extend'), releaseScript: evenWhenFull },
    );
  }

  /** The token, or nothing if another has the lock. */
  async acquire(duration: number): Promise<string | undefined> {
    try {
      return (await this.library.acquire([this.key], duration)).value;
    } catch (error) {
      const failures = (await objections(error)).filter((objection) => !isRefusal(objection));
      if (failures.length >= this.majority) throw failures[0];
      return undefined;
    }
  }

  /** False if the lock is gone. After a success, `onGap` hears of each server in the minority that does not have it. */
  async extend(token: string, duration: number, onGap: (server: Connection) => void): Promise<boolean> {
    try {
      const { attempts } = await this.library.extend(this.lock(token), duration);
      void attempts[0]?.then(({ votesAgainst }) => {
        for (const [voter, objection] of votesAgainst) if (isRefusal(objection)) onGap(voter.server);
      });
      return true;
    } catch (error) {
      const against = await objections(error);
      if (against.filter(isRefusal).length >= this.majority) return false;
      throw against.find((objection) => !isRefusal(objection));
    }
  }

  /** What cannot be released expires. */
  async release(token: string): Promise<void> {
    await this.library.release(this.lock(token)).catch(() => {});
  }

  /** The library reckons expiry by the wall clock, which can jump. The lease does it by a monotonic one. */
  private lock(token: string): Lock {
    return { resources: [this.key], value: token, expiration: Infinity };
  }
}

async function objections(error: unknown): Promise<Error[]> {
  const votes = await (error as Partial<Votes>).attempts?.[0];
  if (!votes) throw error;
  return [...votes.votesAgainst.values()];
}

/** A connection as the library wants a client: every call ends soon, and at once if the server is known to be away. */
class Voter {
  constructor(
    readonly server: Connection,
    private readonly timeout: number,
  ) {}

  evalsha(hash: string, keys: number, args: string[]): Promise<unknown> {
    return this.send((client) => client.evalsha(hash, keys, ...args));
  }

  eval(source: string, keys: number, args: string[]): Promise<unknown> {
    return this.send((client) => client.eval(source, keys, ...args));
  }

  private async send(command: (client: RedisClient) => Promise<unknown>): Promise<unknown> {
    if (!this.server.isReady) throw new DroverError('NOT_SENT', 'A Redis server that holds the lease is unreachable.');
    try {
      return await this.server.send(command, this.timeout);
    } catch (error) {
      // The library knows a script that it has to load by Redis's own words.
      const isUnknownScript = hasCode(error, 'REDIS_ERROR') && error.message.includes('NOSCRIPT');
      throw isUnknownScript ? error.cause : error;
    }
  }
}
