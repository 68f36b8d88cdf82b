import { checkInteger, checkKey, checkName, checkOptions, DroverError } from '@drover/core';
import type { Engine } from '@drover/engine';
import { endKeyHold, overrideKey, readKey, readLargestKeys, type KeyState } from '@drover/engine/admin';
import type { KeyAdmin, KeyRef, KeyReport } from '../api/queues.js';
import { LIMITS, toLimitChange } from './limits.js';
import { requireQueue } from './lookup.js';

export function createKeyAdmin(engine: Engine): KeyAdmin {
  async function locate(ref: KeyRef) {
    checkOptions(ref, ['queue', 'group', 'key'], 'the key');
    const name = { group: checkName(ref.group, 'group'), key: checkKey(ref.key, 'key') };
    const queue = await requireQueue(engine, ref.queue);
    const state = await readKey(engine, queue, name);
    if (state.limits) return { queue, state };
    const message = `Queue "${queue.name}" has no group of keys "${name.group}". A group is named after its task, unless the task has key.group.`;
    throw new DroverError('NOT_FOUND', message);
  }

  async function override(ref: KeyRef, change: Parameters<typeof overrideKey>[3]): Promise<void> {
    const { queue, state } = await locate(ref);
    await overrideKey(engine, queue, state, change);
  }

  const get = async (ref: KeyRef) => toReport(ref.queue, (await locate(ref)).state);

  return {
    get,
    async list(queue, options = {}) {
      checkOptions(options, ['limit'], 'the options of keys.list');
      const limit = checkInteger(options.limit ?? 20, 'limit', 1, 200);
      const keys = (await readLargestKeys(engine, await requireQueue(engine, queue), limit))
        .map((state) => toReport(queue, state))
        .sort((a, b) => b.waiting - a.waiting || b.active - a.active || a.key.localeCompare(b.key));
      const steered = keys.slice(limit).filter((key) => key.paused || key.heldUntil || key.overridden.length > 0);
      return [...keys.slice(0, limit), ...steered.slice(0, limit)];
    },
    async update(ref, changes) {
      checkOptions(changes, LIMITS, 'the changes to a key');
      await override(ref, toLimitChange(changes));
      return get(ref);
    },
    pause: (ref) => override(ref, { set: { paused: true }, clear: [] }),
    resume: (ref) => override(ref, { set: {}, clear: ['paused'] }),
    async endHold(ref) {
      const { queue, state } = await locate(ref);
      await endKeyHold(engine, queue, state);
    },
  };
}

function toReport(queue: string, { group, key, held, admitted, heldUntil, limits, override }: KeyState): KeyReport {
  return {
    queue,
    group,
    key,
    waiting: held,
    active: admitted,
    paused: override.paused ?? false,
    heldUntil: heldUntil === undefined ? undefined : new Date(heldUntil),
    concurrency: limits?.concurrency,
    rateLimit: limits?.rateLimit,
    overridden: LIMITS.filter((name) => name in override),
  };
}
