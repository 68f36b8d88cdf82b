import type { KeyReport, QueueReport, SharedLimitReport } from '@drover/admin';
import { api } from '../data/api.js';
import { withHoldUps, withStops } from '../data/hold-ups.js';
import type { Wire } from '../data/request.js';
import { exactly } from '../format.js';
import { ask, Field, NOTHING_CHANGED, type Answers } from '../parts/dialog.js';
import {
  areSameLimits,
  edited,
  inMebibytes,
  keepFields,
  KEPT,
  limitFields,
  toKeepChanges,
  toLimitChanges,
  type Limited,
} from './limit-changes.js';

const AS_IT_WAS = { warning: 'Nothing was changed, since those limits were set already.' };

export function editQueueLimits(queue: Wire<QueueReport>): void {
  const { name, keep } = queue;
  const opened = { ...limitFields(queue), ...keepFields(queue) };
  ask({
    title: `Limits of ${name}`,
    verb: 'Save',
    body: (
      <>
        <p class="muted">These hold across the fleet, and outrank the code. Empty a field to go back to the code.</p>
        <LimitFields of={queue} opened={opened} />
        {KEPT.map((state) => {
          const title = state === 'completed' ? 'Completed' : 'Failed';
          return (
            <div class="fields">
              <Field label={`${title} tasks kept`} min={0} {...field(opened, `${state}Count`, keep[state].count)} />
              <Field label={`${title} kept for`} {...field(opened, `${state}Age`, exactly(keep[state].age))} />
              <Field
                label={`${title} MiB`}
                {...field(opened, `${state}Size`, inMebibytes(keep[state].bytes) ?? 'not set')}
              />
            </div>
          );
        })}
        <p class="muted">
          Finished tasks beyond what is kept are deleted within seconds, for good. On an adopted queue, so are BullMQ's
          jobs. Any value for completed tasks ends their default budget of bytes, so give a size with it.
        </p>
      </>
    ),
    async run(answers) {
      const edits = edited(opened, answers);
      if (Object.keys(edits).length === 0) return NOTHING_CHANGED;
      const before = await api.queue(name);
      const after = await api.updateQueue(name, { ...toLimitChanges(edits, before), ...toKeepChanges(opened, edits) });
      if (areSameLimits(before, after)) return AS_IT_WAS;
      const saved = `Saved the limits of ${name}.`;
      return edits.concurrency === undefined ? saved : withHoldUps(saved, { queue: name });
    },
  });
}

export function editKeyLimits(key: Wire<KeyReport>): void {
  const opened = limitFields(key);
  ask({
    title: `Limits of the key ${key.key}`,
    verb: 'Save',
    body: (
      <>
        <p class="muted">These hold for this key of {key.group}. Empty a field to go back to the code.</p>
        <LimitFields of={key} opened={opened} leastConcurrency={key.concurrency === 0 ? 0 : 1} />
      </>
    ),
    async run(answers) {
      const edits = edited(opened, answers);
      if (Object.keys(edits).length === 0) return NOTHING_CHANGED;
      const before = await api.key(key);
      const changes = toLimitChanges(edits, before);
      const after = await api.updateKey(key, changes);
      const saved = `Saved the limits of ${key.key}.`;
      if (after.concurrency === 1 && (changes.concurrency ?? 1) > 1) {
        return { warning: `${saved} But it is an ordered key, which runs one task at a time.` };
      }
      if (areSameLimits(before, after)) return AS_IT_WAS;
      return edits.concurrency === undefined ? saved : withHoldUps(saved, key);
    },
  });
}

export function editSharedLimit(limit: Wire<SharedLimitReport>): void {
  const { name } = limit;
  const opened = limitFields(limit);
  ask({
    title: `Limits of ${name}`,
    verb: 'Save',
    body: (
      <>
        <p class="muted">These hold for its tasks in all queues together. Empty a field to go back to the code.</p>
        <LimitFields of={limit} opened={opened} />
      </>
    ),
    async run(answers) {
      const edits = edited(opened, answers);
      if (Object.keys(edits).length === 0) return NOTHING_CHANGED;
      const before = await api.sharedLimit(name);
      const after = await api.updateSharedLimit(name, toLimitChanges(edits, before));
      return areSameLimits(before, after) ? AS_IT_WAS : withStops(`Saved the limits of ${name}.`, after);
    },
  });
}

interface LimitProps {
  of: Limited;
  opened: Answers;
  leastConcurrency?: number;
}

function LimitFields({ of: { concurrency, rateLimit }, opened, leastConcurrency = 0 }: LimitProps) {
  return (
    <>
      <Field label="Concurrency" min={leastConcurrency} {...field(opened, 'concurrency', concurrency)} />
      <div class="fields">
        <Field label="Rate limit" min={1} {...field(opened, 'max', rateLimit?.max)} />
        <Field label="Per" {...field(opened, 'per', exactly(rateLimit?.per ?? 1000))} />
      </div>
    </>
  );
}

/** The value in code is only a placeholder, so that saving one limit never pins the others at what the code says today. */
function field(opened: Answers, name: string, inForce: string | number | undefined) {
  const value = opened[name];
  return { name, value, placeholder: value === undefined ? String(inForce ?? 'unlimited') : 'as in code' };
}
