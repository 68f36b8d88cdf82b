// The thread behind LeaseGuard. It is JavaScript so that it starts without a loader, from source and from dist alike.
import { parentPort, workerData } from 'node:worker_threads';

/**
 * @type {{
 *   target: import('@drover/core').RedisTarget, lease: number, pulse: Float64Array, lua: string,
 *   entry: { size: number, lengthAt: number, textAt: number },
 * }}
 */
const { target, lease, pulse, entry, lua } = workerData;
/** For a run with no timeout of its own. */
const LONGEST_BLOCK = 30 * 60_000;
/** A lease shorter than this leaves no time to load ioredis and connect once the main thread is blocked. */
const SHORT_LEASE = 5000;
const RECONNECT_DELAY = 200;

/** @type {Buffer[]} */
const pages = [];
/** @type {Promise<import('ioredis').Redis | import('ioredis').Cluster> | undefined} */
let connecting = lease < SHORT_LEASE ? connect() : undefined;
/** @type {string | undefined} */
let lastFailure;
/** The pulse of the last block in which it complained. */
let complainedAt = 0;

parentPort?.on('message', (/** @type {SharedArrayBuffer} */ memory) => pages.push(Buffer.from(memory)));
setInterval(() => void guard().catch(complain), lease / 10);

async function guard() {
  const now = Number(process.hrtime.bigint()) / 1e6;
  const blockedFor = now - (pulse[0] ?? now);
  if (blockedFor < lease / 5) return;
  const leases = [...heldLeases(now, blockedFor)];
  if (leases.length === 0) return;
  const client = await (connecting ??= connect());
  await Promise.all(leases.map(({ key, token, prefix }) => client.eval(lua, 1, key, token, lease, prefix)));
}

/** @param {Error} error */
function complain(error) {
  if (complainedAt === pulse[0]) return;
  complainedAt = pulse[0] ?? 0;
  parentPort?.postMessage(lastFailure ?? error.message);
  lastFailure = undefined;
}

/**
 * An entry may be read while it changes. It then names no lock with that token, and nothing happens.
 * @param {number} now
 * @param {number} blockedFor
 */
function* heldLeases(now, blockedFor) {
  for (const page of pages) {
    for (let at = 0; at < page.length; at += entry.size) {
      const deadline = page.readDoubleLE(at);
      if (deadline < now || (deadline === Infinity && blockedFor > LONGEST_BLOCK)) continue;
      const text = page.toString('utf8', at + entry.textAt, at + entry.textAt + page.readUInt16LE(at + entry.lengthAt));
      const [token = '', prefix = '', ...key] = text.split('\n');
      yield { token, prefix, key: key.join('\n') };
    }
  }
}

async function connect() {
  const { Cluster, Redis } = await import('ioredis');
  const rules = /** @type {const} */ ({
    protocol: 2,
    replyMapping: 'legacy',
    maxRetriesPerRequest: 0,
    socketTimeout: lease / 2,
    reconnectOnError: () => true,
  });
  // A renewal that cannot be sent is dropped, not queued: the next one follows in a moment.
  const eager = { lazyConnect: true, enableOfflineQueue: false };
  const client =
    target.kind === 'cluster'
      ? new Cluster(target.nodes, {
          dnsLookup: (hostname, callback) => callback(null, hostname),
          ...target.options,
          ...eager,
          scaleReads: 'master',
          clusterRetryStrategy: () => RECONNECT_DELAY,
          redisOptions: { ...target.options.redisOptions, ...rules },
        })
      : new Redis({
          enableTLSForSentinelMode: Boolean(target.options.tls),
          ...target.options,
          ...rules,
          ...eager,
          role: 'master',
          retryStrategy: () => RECONNECT_DELAY,
          sentinelRetryStrategy: () => RECONNECT_DELAY,
          sentinelCommandTimeout: lease / 5,
          failoverDetector: true,
        });
  client.on('error', (/** @type {Error} */ error) => (lastFailure = error.message));
  await client.connect().catch(() => {});
  return client;
}
