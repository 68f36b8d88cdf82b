import type { KeyChanges, KeyReport, QueueChanges, QueueReport } from '@drover/admin';
import { api } from '../data/api.js';
import { exactly } from '../format.js';
import { ask, Field, type Answers } from '../parts/dialog.js';

type Limited = Pick<QueueReport, 'concurrency' | 'rateLimit' | 'overridden'>;
type Limit = Limited['overridden'][number];

// A field holds only an operator's value, and shows the value in code as its placeholder. So saving one limit never
// pins the others at what the code says today.

export function editQueueLimits(queue: QueueReport): void {
  const { completed, failed } = queue.keep;
  ask({
    title: `Limits of ${queue.name}`,
    verb: 'Save',
    body: (
      <>
        <p class="muted">These hold across the fleet, and outrank the code. Empty a field to go back to the code.</p>
        <LimitFields of={queue} />
        <div class="fields">
          <Field
            label="Completed tasks kept"
            name="completedCount"
            min={0}
            {...shown(queue, 'keep', completed.count)}
          />
          <Field label="Completed kept for" name="completedAge" {...shown(queue, 'keep', exactly(completed.age))} />
          <Field label="Failed tasks kept" name="failedCount" min={0} {...shown(queue, 'keep', failed.count)} />
          <Field label="Failed kept for" name="failedAge" {...shown(queue, 'keep', exactly(failed.age))} />
        </div>
      </>
    ),
    async run(answers) {
      await api.updateQueue(queue.name, { ...toLimits(answers, queue), keep: toKeep(answers, queue) });
      return `Saved the limits of ${queue.name}.`;
    },
  });
}

export function editKeyLimits(key: KeyReport): void {
  ask({
    title: `Limits of the key ${key.key}`,
    verb: 'Save',
    body: (
      <>
        <p class="muted">These hold for this key of {key.group}. Empty a field to go back to the code.</p>
        <LimitFields of={key} leastConcurrency={1} />
      </>
    ),
    run: (answers) => api.updateKey(key, toLimits(answers, key)).then(() => `Saved the limits of ${key.key}.`),
  });
}

function LimitFields({ of, leastConcurrency = 0 }: { of: Limited; leastConcurrency?: number }) {
  const { concurrency, rateLimit } = of;
  return (
    <>
      <Field label="Concurrency" name="concurrency" min={leastConcurrency} {...shown(of, 'concurrency', concurrency)} />
      <div class="fields">
        <Field label="Rate limit" name="max" min={1} {...shown(of, 'rateLimit', rateLimit?.max)} />
        <Field label="Per" name="per" {...shown(of, 'rateLimit', exactly(rateLimit?.per ?? 1000))} />
      </div>
    </>
  );
}

function shown({ overridden }: Limited, limit: Limit, value: string | number | undefined) {
  return overridden.includes(limit)
    ? { value, placeholder: 'as in code' }
    : { placeholder: String(value ?? 'unlimited') };
}

function toLimits({ concurrency, max, per }: Answers, { rateLimit, overridden }: Limited): KeyChanges {
  // A window alone changes the window of the limit in code.
  const most = max ? Number(max) : per && !overridden.includes('rateLimit') ? rateLimit?.max : undefined;
  return {
    concurrency: concurrency ? Number(concurrency) : null,
    rateLimit: most === undefined ? null : { max: most, per: per || (rateLimit?.per ?? 1000) },
  };
}

function toKeep(answers: Answers, { keep }: QueueReport): QueueChanges['keep'] {
  const { completedCount, completedAge, failedCount, failedAge } = answers;
  if (!(completedCount || completedAge || failedCount || failedAge)) return null;
  return {
    completed: { count: Number(completedCount || keep.completed.count), age: completedAge || keep.completed.age },
    failed: { count: Number(failedCount || keep.failed.count), age: failedAge || keep.failed.age },
  };
}
