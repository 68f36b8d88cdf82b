import { performance } from 'node:perf_hooks';
import { hostname } from 'node:os';
import { settlesWithin, type Cipher } from '@drover/core';
import type { Connection, RedisClient } from '@drover/redis';
import type { Courier } from './courier.js';
import { toStoredError } from './last-error.js';
import { majorityOf, poll } from './quorum.js';
import { Redlock } from './redlock.js';
import { checkFormat, namesKey, script, scriptSource, singletonKeys, type SingletonKeys } from './storage.js';

/** A lease that was won. */
export interface Grant {
  token: string;
  fence: number;
  /** `performance.now()` before it was asked for: no server's expiry is earlier than `ttl` from then. */
  askedAt: number;
}

const LONGEST_CALL = 2000;
const SHORTEST_CALL = 250;
const CONNECT_GRACE = 250;
const NO_KEY = -2;
const PAUSED = -1;

/** One singleton's lease on its servers. Every method rejects if a majority of them do not answer. */
export class LeaseStore {
  private readonly keys: SingletonKeys;
  private readonly redlock: Redlock;
  private readonly majority: number;
  private readonly timeout: number;
  private heldToken: string | undefined;
  private lastFence = 0;

  constructor(
    private readonly servers: readonly Connection[],
    private readonly namespace: string,
    private readonly name: string,
    private readonly ttl: number,
    private readonly courier?: Courier,
    /** Lock servers hold nothing else of the namespace, so its format is not theirs to say. */
    private readonly areLockServers = false,
  ) {
    this.keys = singletonKeys(namespace, name);
    this.majority = majorityOf(servers.length);
    this.timeout = Math.min(LONGEST_CALL, Math.max(SHORTEST_CALL, Math.ceil(ttl / 2)));
    this.redlock = new Redlock(servers, this.keys.lease, this.timeout);
  }

  /** Gives all servers a moment to connect, so that the first lease is not held on a bare majority. */
  async connect(): Promise<void> {
    if (this.servers.length === 1) return;
    await settlesWithin(Promise.allSettled(this.askAll((client) => client.pttl(this.keys.lease))), CONNECT_GRACE);
  }

  /** Milliseconds until the lease or rest runs out; 0 if it is free. This one read is all that waiting costs. */
  async timeUntilFree(): Promise<number> {
    const { lease } = this.keys;
    const carried = this.readyCourier?.read<number>('pttl', lease);
    const answers = await poll(carried ? [carried] : this.askAll((client) => client.pttl(lease)), () => true);
    const longest = Math.max(...answers.map((left) => (left === NO_KEY ? 0 : left < 0 ? Infinity : left + 1)));
    // Where the servers disagree, only trying tells what the majority holds.
    return answers.includes(NO_KEY) ? 0 : longest;
  }

  async acquire(): Promise<Grant | 'taken' | 'paused'> {
    await checkFormat(this.servers, this.namespace, LONGEST_CALL, !this.areLockServers);
    const askedAt = performance.now();
    const token = await this.redlock.acquire(this.ttl);
    if (token === undefined) return 'taken';
    try {
      let fence = await this.begin(token, this.lastFence + 1);
      // The next holder may reach a different majority. It shares a server with this one, which must know the fence.
      if (typeof fence === 'number' && this.servers.length > 1) {
        const spread = await this.begin(token, fence);
        if (typeof spread !== 'number') fence = spread;
      }
      if (typeof fence !== 'number') return await this.release(token).then(() => fence);
      this.lastFence = fence;
      this.heldToken = token;
      this.tellAll((client) => client.zadd(namesKey(this.namespace), 0, this.name));
      return { token, fence, askedAt };
    } catch (error) {
      await this.release(token);
      throw error;
    }
  }

  /** Makes the lease last at least `duration` from now. False if it is gone. */
  extend(token: string, duration: number): Promise<boolean> {
    const alone = () => this.extendOnAll(token, duration);
    const call = { source: scriptSource('extend'), keys: [this.keys.lease], values: [token, duration] };
    return this.readyCourier?.carry({ ...call, decode: (reply) => reply === 1, alone }) ?? alone();
  }

  private extendOnAll(token: string, duration: number): Promise<boolean> {
    // A server that restarted or was away gets the lease back, so that the holder outlives the next one to fail.
    return this.redlock.extend(token, duration, (server) => {
      if (this.heldToken !== token) return;
      server.send((client) => client.set(this.keys.lease, token, 'PX', duration, 'NX'), this.timeout).catch(() => {});
    });
  }

  /** Gives back a lease under which nothing ran. */
  release(token: string): Promise<void> {
    this.heldToken = undefined;
    return this.redlock.release(token);
  }

  /** Ends a run and starts the rest. It waits out an outage for as long as the lease could still stand. */
  async finish({ token, fence }: Grant, rest: number, cipher: Cipher, failure = ''): Promise<void> {
    this.heldToken = undefined;
    const command = async (client: RedisClient) => {
      const error = await toStoredError(cipher, client, this.namespace, failure);
      return script<number>('finish', this.keys, token, fence, rest, error)(client);
    };
    // Among several servers, one that is away must not be told of an old rest when it is back.
    const timeout = this.servers.length === 1 ? Math.max(this.ttl, LONGEST_CALL) : this.timeout;
    await poll(this.askAll(command, timeout), () => true);
  }

  private async begin(token: string, floor: number): Promise<number | 'taken' | 'paused'> {
    const command = script<number>('begin', this.keys, token, floor, `${hostname()}:${process.pid}`);
    const answers = await poll(this.askAll(command, this.timeout), (fence) => fence > 0);
    if (answers.filter((fence) => fence > 0).length >= this.majority) return Math.max(...answers);
    return answers.includes(PAUSED) ? 'paused' : 'taken';
  }

  /** Not in an outage, which a call of its own reports sooner. */
  private get readyCourier(): Courier | undefined {
    return this.servers[0]?.isReady ? this.courier : undefined;
  }

  private askAll<Reply>(command: (client: RedisClient) => Promise<Reply>, timeout = LONGEST_CALL): Promise<Reply>[] {
    return this.servers.map((server) => server.send(command, timeout));
  }

  private tellAll(command: (client: RedisClient) => Promise<unknown>): void {
    void Promise.allSettled(this.askAll(command, this.timeout));
  }
}
