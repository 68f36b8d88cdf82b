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

/** @type {Buffer[]} */
const pages = [];
/** @type {Promise<import('ioredis').Redis | import('ioredis').Cluster> | undefined} */
let connecting = lease < SHORT_LEASE ? connect() : undefined;

parentPort?.on('message', (/** @type {SharedArrayBuffer} */ memory) => pages.push(Buffer.from(memory)));
setInterval(() => void guard().catch(() => {}), lease / 10);

async function guard() {
  const now = Number(process.hrtime.bigint()) / 1e6;
  const blockedFor = now - (pulse[0] ?? now);
  if (blockedFor < lease / 5) return;
  const leases = [...heldLeases(now, blockedFor)];
  if (leases.length === 0) return;
  const client = await (connecting ??= connect());
  await Promise.all(leases.map(({ key, token, prefix }) => client.eval(lua, 1, key, token, lease, prefix)));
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
    lazyConnect: false,
    enableOfflineQueue: true,
    protocol: 2,
    replyMapping: 'legacy',
  });
  const options = {
    ...rules,
    maxRetriesPerRequest: 0,
    socketTimeout: lease,
    retryStrategy: () => 200,
    reconnectOnError: () => true,
  };
  const client =
    target.kind === 'cluster'
      ? new Cluster(target.nodes, {
          ...target.options,
          lazyConnect: false,
          redisOptions: { ...target.options.redisOptions, ...rules },
        })
      : new Redis({ ...target.options, ...options });
  // The main thread reports an outage when it runs again.
  client.on('error', () => {});
  return client;
}
