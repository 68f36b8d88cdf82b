import type { WaitInfo } from '@drover/core';
import { useRef } from 'preact/hooks';
import type { Wire } from '../data/request.js';
import { Card } from '../parts/layout.js';
import { Clipped, TaskId, Time } from '../parts/values.js';
import type { RunProps } from './run.js';
import { SignalForm, type Draft } from './signal-form.js';

export function Waits({ task, timeline }: RunProps) {
  const { waitingFor: waits = [] } = task;
  // They outlast their forms, since a run shows no wait while it checks a value.
  const drafts = useRef(new Map<string, Draft>()).current;
  if (waits.length === 0) return null;
  // A signal goes to a name and not to a wait, so several waits for one name share a form.
  const signals = [...new Set(waits.flatMap(({ signal }) => signal ?? []))];
  return (
    <Card title="Waiting for">
      <ul class="waits">
        {waits.map((wait) => (
          <li key={wait.path}>
            <Clipped text={wait.path} /> <Awaited {...wait} />
          </li>
        ))}
      </ul>
      {signals.map((signal) => {
        // What was typed for one round is not offered to the next.
        const key = `${signal} ${waits.find((wait) => wait.signal === signal)?.path}`;
        const draft = drafts.get(key) ?? { text: '' };
        drafts.set(key, draft);
        return <SignalForm key={key} signal={signal} draft={draft} task={task} timeline={timeline} />;
      })}
    </Card>
  );
}

function Awaited({ signal, child, until }: Wire<WaitInfo>) {
  return (
    <span class="muted">
      {signal !== undefined && ['waits for the signal ', <code>{signal}</code>]}
      {child && ['waits for the task ', <TaskId id={child} />]}
      {until && [signal === undefined && !child ? 'goes on ' : ', and times out ', <Time at={until} />]}
    </span>
  );
}
