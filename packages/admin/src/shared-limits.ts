import { checkIdentifier, checkOptions, found } from '@drover/core';
import { listSharedLimits, readLines, readSharedLimit, steerSharedLimit } from '@drover/engine';
import type { Engine, SharedLimitState } from '@drover/engine';
import type { SharedLimitAdmin, SharedLimitReport } from './api/shared-limits.js';
import { LIMITS, toLimitChange } from './queues/limits.js';

export function createSharedLimitAdmin(engine: Engine): SharedLimitAdmin {
  const read = (name: string) => readSharedLimit(engine, checkIdentifier(name, 'The name of a shared limit'));
  const described = (name: string) => `shared limit "${name}". One exists once a worker with its tasks has started`;

  async function report(names: string[]): Promise<SharedLimitReport[]> {
    if (names.length === 0) return [];
    const [states, lines] = await Promise.all([Promise.all(names.map(read)), readLines(engine)]);
    return names.flatMap((name, index) => {
      const state = states[index];
      const own = lines.filter(({ limit, waiting }) => limit === name && waiting > 0);
      return state ? toReport(name, state, own) : [];
    });
  }

  async function steer(name: string, change: Parameters<typeof steerSharedLimit>[2]): Promise<void> {
    found(await read(name), described(name));
    await steerSharedLimit(engine, name, change);
  }

  const get = async (name: string) => (await report([name]))[0];

  return {
    get,
    list: async () => report(await listSharedLimits(engine)),
    async update(name, changes) {
      checkOptions(changes, LIMITS, 'the changes to a shared limit');
      await steer(name, toLimitChange(changes));
      return found(await get(name), described(name));
    },
    pause: (name) => steer(name, { set: { paused: true }, clear: [] }),
    resume: (name) => steer(name, { set: {}, clear: ['paused'] }),
    endHold: (name) => steer(name, { hold: false }),
  };
}

function toReport(
  name: string,
  { active, paused = false, heldUntil, concurrency, rateLimit, operator }: SharedLimitState,
  lines: { queue: string; waiting: number }[],
): SharedLimitReport {
  const byQueue = new Map<string, number>();
  for (const { queue, waiting } of lines) byQueue.set(queue, (byQueue.get(queue) ?? 0) + waiting);
  return {
    name,
    waiting: lines.reduce((total, { waiting }) => total + waiting, 0),
    queues: [...byQueue].map(([queue, waiting]) => ({ name: queue, waiting })),
    active,
    paused,
    heldUntil: heldUntil === undefined ? undefined : new Date(heldUntil),
    concurrency,
    rateLimit,
    overridden: LIMITS.filter((limit) => limit in operator),
  };
}
