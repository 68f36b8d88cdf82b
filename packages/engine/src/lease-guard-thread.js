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
const MAX_PER_CALL = 500;

/** @type {Buffer[]} */
const pages = [];
/** @type {Map<number, string>} By entry, the texts that do not fit in one. */
const longTexts = new Map();
let connecting = lease < SHORT_LEASE ? connect() : undefined;
/** @type {string | undefined} */
let lastFailure;
/** The pulse of the last block in which it complained. */
let complainedAt = 0;

parentPort?.on('message', (/** @type {{ memory: SharedArrayBuffer } | { number: number, text: string }} */ message) => {
  if ('memory' in message) pages.push(Buffer.from(message.memory));
  else longTexts.set(message.number, message.text);
});
setInterval(() => void guard().catch(complain), lease / 10);

async function guard() {
  const now = Number(process.hrtime.bigint()) / 1e6;
  const blockedFor = now - (pulse[0] ?? now);
  if (blockedFor < lease / 5) return;
  const calls = toCalls(heldLeases(now, blockedFor));
  if (calls.length === 0) return;
  const { client, pack } = await (connecting ??= connect());
  await Promise.all(calls.map(({ keys, args }) => client.eval(lua, 2, ...keys, pack(args))));
}

/** @param {Iterable<string>} texts */
function toCalls(texts) {
  /** @type {Map<string, { keys: string[], args: { lease: string, leases: unknown[], unread: unknown[] } }>} */
  const calls = new Map();
  let count = 0;
  for (const text of texts) {
    const [kind, base = '', own = '', token, number, ...name] = text.split('\n');
    const group = `${Math.floor(count++ / MAX_PER_CALL)} ${base}`;
    const call = calls.get(group) ?? { keys: [base, own], args: { lease: String(lease), leases: [], unread: [] } };
    calls.set(group, call);
    call.args[kind === 'unread' ? kind : 'leases'].push([name.join('\n'), token, Number(number)]);
  }
  return [...calls.values()];
}

/** @param {Error} error */
function complain(error) {
  if (complainedAt === pulse[0]) return;
  complainedAt = pulse[0] ?? 0;
  parentPort?.postMessage(lastFailure ?? error.message);
  lastFailure = undefined;
}

/**
 * An entry may be read while it changes. It then names no lease that holds, and nothing happens.
 * @param {number} now
 * @param {number} blockedFor
 */
function* heldLeases(now, blockedFor) {
  let number = 0;
  for (const page of pages) {
    for (let at = 0; at < page.length; at += entry.size, number++) {
      const deadline = page.readDoubleLE(at);
      if (deadline < now || (deadline === Infinity && blockedFor > LONGEST_BLOCK)) continue;
      const start = at + entry.textAt;
      const text =
        page.toString('utf8', start, start + page.readUInt16LE(at + entry.lengthAt)) || longTexts.get(number);
      if (text) yield text;
    }
  }
}

async function connect() {
  const [{ Cluster, Redis }, { pack }] = await Promise.all([import('ioredis'), import('msgpackr')]);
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
  return { client, pack };
}
