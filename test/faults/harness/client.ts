// The client sends in rounds: each lane has a pattern that a steady stream never makes, and waits for its results.
import { setTimeout as sleep } from 'node:timers/promises';
import { Queue } from 'bullmq5';
import type { Admin, Producer } from 'drovermq';
import { until } from '../../topologies/deployment.js';
import { fanOutRound } from './fan-outs.js';
import type { Lane } from './kinds.js';
import { now, type Ledger } from './ledger.js';
import type { Orders } from './member.js';
import { LARGEST, payloadOf } from './payloads.js';
import { seeded } from './seeded.js';
import type { Sender } from './sender.js';
import { holdOf, PER_ROUND } from './shared-lane.js';
import { ADOPTED, KEPT, RATE, type Input, type Workload } from './workload.js';

export interface Kit {
  orders: Orders;
  admin: Admin;
  producer: Producer;
  tasks: Workload;
  sender: Sender;
  ledger: Ledger;
  nextNumber: () => number;
}

/** Longer than any call waits for Redis by default. */
const SECONDS_ON_THE_LINK = 6;
const MOST_OF_THE_LARGEST = 5;
const STEPS_PER_ROUND = 100;

/** A round resolves with the milliseconds to rest before the next, or with nothing if it was the last. */
export const ROUNDS: Record<Lane, (kit: Kit) => Promise<number | undefined>> = {
  /** From no bytes to 8 MiB, ready at one moment, and on a bounded link enough to keep it busy for long. */
  async sized(kit) {
    const { orders, admin } = kit;
    const needed = Math.ceil((SECONDS_ON_THE_LINK * (orders.bandwidth ?? 1)) / LARGEST);
    const sizes = [0, 20, 3000, 70_000, 600_000, ...Array<number>(Math.min(needed, MOST_OF_THE_LARGEST)).fill(LARGEST)];
    const inputs = sizes.map((size) => ({ n: kit.nextNumber(), size }));
    await insist(kit, () => admin.queues.pause('sized'));
    const sent = await sendAll(kit, inputs);
    const resume = () => admin.queues.resume('sized');
    await insist(kit, resume);
    // A failover may undo the resume.
    const resuming = orders.replicas > 0 ? setInterval(() => void resume().catch(() => {}), 1000) : undefined;
    await awaitAll(kit, sent).finally(() => clearInterval(resuming));
    return 15_000;
  },

  /** More tasks than a queue keeps by default, whose results are asked for once the last has ended. */
  async bulk(kit) {
    const sent = await sendAll(kit, numbered(kit, KEPT.byDefault + 500));
    await awaitAll(kit, sent.slice(-1));
    const isTrimmed = async () => (await kit.admin.queues.get('bulk'))!.counts.completed <= KEPT.byDefault;
    await until('retention has caught up', isTrimmed, kit.orders.patience);
    await awaitAll(kit, sent.slice(0, 500));
    return undefined;
  },

  fanOut: fanOutRound,

  rated: (kit) => burstAtTheEdge(kit, 1),
  keyRated: (kit) => burstAtTheEdge(kit, 2),

  /** Twice what the shared limit starts in a window. One asks for a hold, and half come once that is in force. */
  async shared(kit) {
    const first = await sendAll(kit, numbered(kit, PER_ROUND / 2));
    const [, holder = ''] = first.find(([{ n }]) => holdOf(n)) ?? [];
    const hasFailed = async () => (await kit.admin.tasks.get(holder))?.history.length !== 0;
    await until('a task has asked for its hold', hasFailed, kit.orders.patience);
    await awaitAll(kit, [...first, ...(await sendAll(kit, numbered(kit, PER_ROUND / 2)))]);
    return 100;
  },

  /** BullMQ 5 and Drover add to one queue, and pause and resume it, in any order. */
  async adopted(kit) {
    const { orders, admin, sender, ledger } = kit;
    const { hostname: host, port } = new URL(orders.redis as string);
    const queue = new Queue(ADOPTED.name, { prefix: ADOPTED.prefix, connection: { host, port: Number(port) } });
    queue.on('error', () => {});
    const add = (options: object) => async () => {
      const [n, sentAt] = [kit.nextNumber(), now()];
      // The id makes a second try harmless.
      await insist(kit, () => queue.add('adopted', { n }, { jobId: `job-${n}`, ...options }));
      ledger.noteSoon('acknowledged', n, 'adopted', sentAt);
    };
    const adds = [
      add({}),
      add({}),
      add({ delay: 50 }),
      add({ priority: 5 }),
      () => sender.send({ n: kit.nextNumber() }),
    ];
    const pauses = [() => admin.queues.pause('adopted'), () => queue.pause()];
    const resumes = [() => admin.queues.resume('adopted'), () => queue.resume()];
    const switches = orders.heldTo === 'first' ? [] : [...pauses, ...resumes].map((one) => () => insist(kit, one));
    const random = seeded(`${orders.seed} ${kit.nextNumber()}`);
    const anyOf = <Step>(steps: Step[]) => steps[Math.floor(random() * steps.length)] as Step;

    for (let step = 0; step < STEPS_PER_ROUND; step++) {
      await anyOf([...adds, ...switches])();
      await sleep(20 * random());
    }
    await insist(kit, anyOf(resumes));
    await queue.close();
    return 500;
  },
};

/** One task opens a window. A burst follows within it, and would run on into the next if windows were fixed. */
async function burstAtTheEdge(kit: Kit, keys: number): Promise<number> {
  await awaitAll(kit, await sendAll(kit, numbered(kit, keys)));
  await sleep(RATE.per / 10);
  await awaitAll(kit, await sendAll(kit, numbered(kit, 2 * RATE.max * keys)));
  return RATE.per + 100;
}

const numbered = ({ nextNumber }: Kit, count: number) => Array.from({ length: count }, () => ({ n: nextNumber() }));

function sendAll({ sender }: Kit, inputs: Input[]): Promise<[Input, string][]> {
  const filled = (input: Input) =>
    input.size === undefined ? input : { ...input, payload: payloadOf(input.n, 'input', input.size) };
  // A round needs all its tasks, so one that is refused is sent again.
  const send = async (input: Input): Promise<[Input, string]> => {
    const id = await sender.send(filled(input));
    return id ? [input, id] : sleep(500).then(() => send(input));
  };
  return Promise.all(inputs.map(send));
}

const awaitAll = ({ sender }: Kit, sent: [Input, string][]) =>
  Promise.all(sent.map(([input, id]) => sender.awaitResult(input, id)));

const insist = ({ orders }: Kit, call: () => Promise<unknown>) =>
  until(`this has worked: ${String(call)}`, () => call().then(() => true), orders.patience);
