import type { RunTimeline } from '@drover/admin';
import { useRef, useState } from 'preact/hooks';
import { api } from '../data/api.js';
import { useFleet } from '../data/fleet.js';
import { withHoldUps } from '../data/hold-ups.js';
import { messageOf } from '../data/request.js';
import { Action } from '../parts/action.js';
import type { Outcome } from '../parts/toasts.js';
import type { RunProps } from './run.js';

const SENT = 'It has been sent, and the run has yet to take it.';

/** What has been typed for one wait. */
export type Draft = { text: string };

/**
 * A signal that comes too many is kept for the next wait, so a second click would approve a second round. The form
 * sends one for what it shows: its key is the same in every tab, for as long as the run has not moved.
 */
export function SignalForm({ signal, draft, task, timeline }: RunProps & { signal: string; draft: Draft }) {
  const mayChange = useFleet().role === 'admin';
  const round = roundOf(signal, task, timeline);
  const [sentIn, setSentIn] = useState<string>();
  // If the reply is lost and the operator sends again, other branches may have moved the run meanwhile.
  const tried = useRef<{ round: string; key: string }>(undefined);

  async function send(): Promise<Outcome | void> {
    const json = checkJson(draft.text.trim());
    const [latest, latestTimeline] = await api.run(task.id);
    if (!latest || !latestTimeline || roundOf(signal, latest, latestTimeline) !== round) {
      return { failure: 'The run has moved on since it was shown. Nothing was sent: look at it again.' };
    }
    if (tried.current?.round !== round) tried.current = { round, key: `dashboard:${timeline.traced}:${signal}` };
    await api.signal(task.id, signal, json, tried.current.key);
    setSentIn(round);
    // The run may yet drop the value, so there is no success to announce.
    const outcome = await withHoldUps(`Sent ${signal}.`, task);
    if (typeof outcome !== 'string') return outcome;
  }

  return (
    <div class="signal" role="group" aria-label={`Signal ${signal}`}>
      <label>
        <span>
          Value of <code>{signal}</code>, as JSON
        </span>
        <textarea
          value={draft.text}
          onInput={({ currentTarget }) => (draft.text = currentTarget.value)}
          rows={2}
          spellcheck={false}
          disabled={!mayChange}
          placeholder="empty for no value"
        />
      </label>
      <Action label="Send signal" unavailable={sentIn === round && SENT} run={send} />
      {sentIn === round && <p class="muted">{SENT}</p>}
      {droppedBy(signal, task, timeline).map((message) => (
        <p class="bad">The last one was dropped. {message}</p>
      ))}
    </div>
  );
}

const pathsOf = (signal: string, { waitingFor = [] }: RunProps['task']) =>
  waitingFor.filter((wait) => wait.signal === signal).map(({ path }) => path);

/** Differs once a wait for this signal has begun or ended, or has dropped one. */
function roundOf(signal: string, task: RunProps['task'], timeline: RunTimeline): string {
  const paths = pathsOf(signal, task);
  const lastEntries = [...timeline.earlier, ...timeline.steps].filter(({ path }) => paths.includes(path));
  return JSON.stringify([paths, lastEntries.map(({ finishedAt }) => finishedAt)]);
}

function droppedBy(signal: string, task: RunProps['task'], { steps }: RunTimeline): string[] {
  const paths = pathsOf(signal, task);
  const dropped = steps.findLast(({ path, status }) => status === 'retrying' && paths.includes(path));
  return dropped?.error ? [dropped.error.message || 'The run refused the value.'] : [];
}

/** It stays text, so that the server can refuse a number that parsing would change. */
function checkJson(text: string): string | undefined {
  if (text === '') return undefined;
  try {
    JSON.parse(text);
  } catch (cause) {
    throw new Error(`The value is not JSON, so nothing was sent. Text needs quotes. ${messageOf(cause)}`, { cause });
  }
  return text;
}
