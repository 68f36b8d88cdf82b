import type { WaitInfo } from '@drover/core';
import type { Wire } from '../data/request.js';
import { Card } from '../parts/layout.js';
import { Clipped, TaskId, Time } from '../parts/values.js';
import type { RunProps } from './run.js';
import { SignalForm } from './signal-form.js';

export function Waits({ task, timeline }: RunProps) {
  const { waitingFor: waits = [] } = task;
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
      {signals.map((signal) => (
        // What was typed for one round is not offered to the next.
        <SignalForm
          key={`${signal} ${waits.find((wait) => wait.signal === signal)?.path}`}
          signal={signal}
          task={task}
          timeline={timeline}
        />
      ))}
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
