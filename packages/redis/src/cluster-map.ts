import { performance } from 'node:perf_hooks';
import type { Cluster, ClusterNode, Redis } from 'ioredis';

const REFRESH_EVERY = 200;

/** Keeps a cluster client's map of slots true, and with it the connections that each follow one slot. */
export class ClusterMap {
  /** How many connections to nodes have ended after they were in use. While it stands still, none has lost a reply. */
  drops = 0;
  private readonly followers = new Map<Redis, number>();
  private primaries = 0;
  private refreshedAt = -Infinity;

  /** `seeds` is the array that the client starts from whenever it has lost every node. */
  constructor(
    private readonly cluster: Cluster,
    seeds: ClusterNode[],
  ) {
    const given = seeds.length;
    cluster.on('+node', (node: Redis) => node.once('ready', () => node.once('close', () => this.drops++)));
    cluster.on('refresh', () => {
      // The nodes that it was given may be long gone by the time that it has to start again.
      seeds.splice(given, Infinity, ...cluster.nodes().map(({ options: { host, port } }) => ({ host, port })));
      this.primaries = cluster.nodes('master').length;
      this.followers.forEach((slot, follower) => this.redirect(follower, slot));
    });
  }

  /** Asks the cluster where its slots are, unless it has just been asked. */
  refresh(): void {
    if (this.cluster.status !== 'ready' || performance.now() - this.refreshedAt < REFRESH_EVERY) return;
    this.refreshedAt = performance.now();
    this.cluster.refreshSlotsCache((error) => {
      // No known node answers, but the names that it was given may lead to new ones.
      if (error && this.cluster.status === 'ready') this.cluster.disconnect(true);
    });
  }

  /** Connects to the primaries that it has not used yet, and finds again those whose connections have ended. */
  openAll(): void {
    const known = this.cluster.nodes('master');
    if (known.length < this.primaries) this.refresh();
    for (const node of known) if (node.status === 'wait') node.connect().catch(() => {});
  }

  /** Points a plain client at the primary of `slot`, now and whenever that changes. Returns the function that stops. */
  follow(follower: Redis, slot: number): () => void {
    this.followers.set(follower, slot);
    this.redirect(follower, slot);
    return () => this.followers.delete(follower);
  }

  private redirect(follower: Redis, slot: number): void {
    const [, host, port] = /^(.*):(\d+)$/.exec(this.cluster.slots[slot]?.[0] ?? '') ?? [];
    if (!port || (follower.options.host === host && follower.options.port === Number(port))) return;
    Object.assign(follower.options, { host, port: Number(port) });
    if (follower.status === 'ready' || follower.status === 'connect') follower.disconnect(true);
  }
}
