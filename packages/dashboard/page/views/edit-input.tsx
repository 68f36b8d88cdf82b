import type { TaskInfo } from '@drover/core';
import { api } from '../data/api.js';
import { useFleet } from '../data/fleet.js';
import { withHoldUps } from '../data/hold-ups.js';
import { ApiError, messageOf, type Wire } from '../data/request.js';
import { Action } from '../parts/action.js';
import { ask } from '../parts/dialog.js';
import { FOR_RUNS } from './action-words.js';

type Task = Wire<TaskInfo>;

/** A longer text would stall the browser at each key. */
const MAX_EDITED = 1_000_000;

export function EditAndRetry({ task, unavailable }: { task: Task; unavailable: string | false }) {
  if (useFleet().data === false) return null;
  const obstacle =
    unavailable ||
    (task.needsAttention === true && 'This run would go on, not start over, so its input cannot change.');
  return <Action label="Edit input" unavailable={obstacle} run={() => openEditor(task)} />;
}

async function openEditor(task: Task): Promise<void> {
  const stored = await api.taskInput(task.id).catch(nothingIfUnreadable);
  const text = stored ? JSON.stringify(stored.input, null, 2) : '';
  if (text.length > MAX_EDITED) {
    throw new Error('This input is too large to edit here. Use `drover task input` and `drover task retry`.');
  }
  ask({
    title: 'Edit the input and retry',
    verb: 'Retry with this input',
    body: (
      <div class="input-editor">
        {!stored && <p class="notice warning">The stored input cannot be read, so it can only be replaced whole.</p>}
        {task.version !== undefined && (
          <p class="notice warning">This workflow run starts over from its first step. {FOR_RUNS.startsOver}</p>
        )}
        <textarea name="input" aria-label="Input" rows={14} spellcheck={false} defaultValue={text} />
        <p class="muted">
          JSON, with tags such as <code>{'{"$date": "…"}'}</code> and <code>{'{"$bigint": "…"}'}</code>. The old input
          stays in the task's history, and its checkpoint is dropped.
        </p>
      </div>
    ),
    async run({ input = '' }) {
      checkJson(input);
      await api.retryWithInput(task.id, input, stored?.revision);
      return withHoldUps('Retried the task with its new input.', task);
    },
  });
}

function nothingIfUnreadable(error: unknown): undefined {
  if (error instanceof ApiError && (error.code === 'NO_SECRET' || error.code === 'DAMAGED')) return undefined;
  throw error;
}

function checkJson(text: string): void {
  try {
    JSON.parse(text);
  } catch (cause) {
    throw new Error(`The input is not valid JSON: ${messageOf(cause)}`, { cause });
  }
}
