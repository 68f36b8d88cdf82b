// The thread behind LeaseGuard.
import { performance } from 'node:perf_hooks';
import { parentPort, workerData } from 'node:worker_threads';
import type { RedisCredentials } from '@drover/redis';
import { ENTRY, SHORT_LEASE, type FromThread, type GuardOrders, type ToThread } from './protocol.js';
import type { Renewal, Renewer } from './renewer.js';

/** Evaluates renewer.ts, and with it ioredis. program.embedded.ts defines it. */
declare function requireRenewer(): { Renewer: typeof Renewer };

const orders = workerData as GuardOrders;
const { lease, pulse, needsCredentials } = orders;
/** For a run with no timeout of its own. */
const LONGEST_BLOCK = 30 * 60_000;
const MAX_PER_CALL = 500;
/** Some hosts end a connection when its token expires, and a blocked main thread cannot ask for the next. */
const CREDENTIALS_EVERY = 60_000;
const CREDENTIALS_PATIENCE = Math.min(lease / 10, 1000);

const pages: Buffer[] = [];
/** By entry, the texts that do not fit in one. */
const longTexts = new Map<number, string>();
let renewer: Renewer | undefined;
let latestCredentials: RedisCredentials | undefined;
let credentialsCameAt = -Infinity;
let onCredentials: (() => void) | undefined;
/** The pulse of the last block in which it complained. */
let complainedAt = 0;

parentPort?.on('message', (message: ToThread) => {
  if (message.type === 'page') pages.push(Buffer.from(message.memory));
  else if (message.type === 'long-text') longTexts.set(message.entry, message.text);
  else {
    latestCredentials = message.credentials;
    credentialsCameAt = performance.now();
    onCredentials?.();
  }
});
if (needsCredentials) setInterval(() => tell({ type: 'needs-credentials' }), CREDENTIALS_EVERY);
if (lease < SHORT_LEASE || needsCredentials) loadRenewer().stayConnected(() => tell({ type: 'connected' }));
setInterval(() => void guard().catch(complain), lease / 10);

async function guard(): Promise<void> {
  if (ageOf(pulse[0]) < lease / 5) return;
  const renewals = toRenewals(heldLeases(sharedNow(), ageOf(pulse[1])));
  await Promise.all(renewals.map((renewal) => loadRenewer().renew(renewal)));
}

function sharedNow(): number {
  return Number(process.hrtime.bigint()) / 1e6;
}

function ageOf(beat = 0): number {
  return sharedNow() - beat;
}

/** At first use, so that most threads never pay for ioredis. */
function loadRenewer(): Renewer {
  return (renewer ??= new (requireRenewer().Renewer)(orders, askForCredentials));
}

/** A main thread that is blocked cannot answer. Then the last that it was given for any connection must do. */
async function askForCredentials(): Promise<RedisCredentials> {
  // After a cut, the main thread's own connections have just asked.
  if (latestCredentials && performance.now() - credentialsCameAt < CREDENTIALS_PATIENCE) return latestCredentials;
  tell({ type: 'needs-credentials' });
  await new Promise<void>((resolve) => {
    onCredentials = resolve;
    setTimeout(resolve, CREDENTIALS_PATIENCE);
  });
  if (latestCredentials) return latestCredentials;
  throw new Error('it has not answered yet');
}

function toRenewals(texts: Iterable<string>): Renewal[] {
  const renewals = new Map<string, Renewal>();
  let count = 0;
  for (const text of texts) {
    const [kind, base = '', own = '', token, number, ...name] = text.split('\n');
    const group = `${Math.floor(count++ / MAX_PER_CALL)} ${base}`;
    const renewal = renewals.get(group) ?? {
      keys: [base, own],
      args: { lease: String(lease), leases: [], unread: [] },
    };
    renewals.set(group, renewal);
    renewal.args[kind === 'unread' ? kind : 'leases'].push([name.join('\n'), token, Number(number)]);
  }
  return [...renewals.values()];
}

/** An entry may be read while it changes. It then names no lease that holds, and nothing happens. */
function* heldLeases(now: number, blockedFor: number): Generator<string> {
  let entry = 0;
  for (const page of pages) {
    for (let at = 0; at < page.length; at += ENTRY.size, entry++) {
      const deadline = page.readDoubleLE(at);
      if (deadline < now || (deadline === Infinity && blockedFor > LONGEST_BLOCK)) continue;
      const start = at + ENTRY.textAt;
      const text = page.toString('utf8', start, start + page.readUInt16LE(at + ENTRY.lengthAt)) || longTexts.get(entry);
      if (text) yield text;
    }
  }
}

function complain(error: Error): void {
  // A main thread that runs reports an outage itself.
  if (complainedAt === pulse[0] || ageOf(pulse[1]) < lease / 5) return;
  complainedAt = pulse[0] ?? 0;
  tell({ type: 'failed', reason: error.message });
}

function tell(message: FromThread): void {
  parentPort?.postMessage(message);
}
