import { headline, type TimelineStep } from '@drover/admin/api';
import { useState } from 'preact/hooks';
import { useFleet } from '../data/fleet.js';
import { count, plural, roughly } from '../format.js';
import { Card, Empty } from '../parts/layout.js';
import { Badge, Clipped, TaskId } from '../parts/values.js';
import type { RunProps } from './run.js';
import { StepResult } from './step-result.js';
import { outcomesOf } from './visits.js';

const SHOWN_AT_FIRST = 50;

interface Span {
  from: number;
  to: number;
}

export function Timeline({ task, timeline: { steps, earlier, omitted, failedAt } }: RunProps) {
  const { now } = useFleet();
  const [isWhole, setWhole] = useState(false);
  const shown = steps.filter(
    ({ path }, index) => isWhole || path === failedAt || index >= steps.length - SHOWN_AT_FIRST,
  );
  const hidden = steps.length - shown.length;
  const underWay = pathsUnderWay(task).filter((path) => !steps.some((step) => step.path === path));
  const span = spanOf(steps, task.startedAt, task.finishedAt ? undefined : now);

  return (
    <Card
      title="Timeline"
      note={omitted > 0 && `the oldest ${count(omitted)} entries of its trace are no longer kept`}
      actions={hidden > 0 && <button onClick={() => setWhole(true)}>Show {plural(hidden, 'older step')}</button>}
    >
      {shown.length + underWay.length === 0 ? (
        <Empty>{task.finishedAt ? 'No step has run.' : 'No step has ended yet.'}</Empty>
      ) : (
        <ol class="timeline" aria-label="Timeline">
          {shown.map((step) => (
            <Step key={step.path} id={task.id} step={step} span={span} isFailure={step.path === failedAt} />
          ))}
          {underWay.map((path) => (
            <UnderWay key={path} task={task} path={path} />
          ))}
        </ol>
      )}
      {earlier.length > 0 && <Earlier id={task.id} steps={earlier} />}
    </Card>
  );
}

function pathsUnderWay({ finishedAt, position = [], waitingFor = [] }: RunProps['task']): string[] {
  return finishedAt ? [] : [...new Set([...position, ...waitingFor.map(({ path }) => path)])];
}

function spanOf(steps: TimelineStep[], startedAt?: string, now?: number): Span {
  return {
    from: Math.min(startedAt ? Date.parse(startedAt) : Infinity, ...steps.map((step) => step.startedAt)),
    to: Math.max(now ?? 0, ...steps.map((step) => (step.undo ?? step).finishedAt)),
  };
}

/** Out of sight until it is asked for, so that nobody takes it for the present try. */
function Earlier({ id, steps }: { id: string; steps: TimelineStep[] }) {
  const [isOpen, setOpen] = useState(false);
  const span = spanOf(steps);
  return (
    <details class="earlier" onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
      <summary class="footnote">Before it was retried: {plural(steps.length, 'step')}</summary>
      {isOpen && (
        <ol class="timeline" aria-label="Earlier tries">
          {steps.map((step) => (
            <Step id={id} step={step} span={span} />
          ))}
        </ol>
      )}
    </details>
  );
}

function Step({ id, step, span, isFailure }: { id: string; step: TimelineStep; span: Span; isFailure?: boolean }) {
  const { path, type, startedAt, finishedAt, attempts = 1, decision, child, undo, setbacks = [] } = step;
  const outcomes = outcomesOf(step);
  const isOnlyUndo = undo !== undefined && outcomes.length === 1;
  const error = isOnlyUndo ? undefined : step.error;
  const facts = [
    type,
    attempts > 1 && plural(attempts, 'attempt'),
    decision && [decision.result ? 'yes' : 'no', decision.rule].filter(Boolean).join(', by '),
  ];
  return (
    <li class={isFailure ? 'pinned' : undefined}>
      <div class="what">
        <Clipped text={path} /> {outcomes.map((state) => [<Badge state={state} />, ' '])}
        <span class="muted">{facts.filter(Boolean).join(' · ')}</span> {child && <TaskId id={child} />}
      </div>
      <Bar step={step} span={span} />
      <time class="muted" dateTime={new Date(startedAt).toISOString()} title={new Date(startedAt).toLocaleString()}>
        {roughly(finishedAt - startedAt)}
      </time>
      <div class="more">
        {error && <ErrorLine text={headline(error)} />}
        {undo?.error && <ErrorLine text={`Its undo: ${headline(undo.error)}`} />}
        {setbacks.length > 0 && (
          <details class="muted">
            <summary>{plural(setbacks.length, 'earlier error')}</summary>
            {setbacks.map((setback) => (
              <p>{headline(setback)}</p>
            ))}
          </details>
        )}
        <StepResult id={id} step={step} />
      </div>
    </li>
  );
}

/** A message may be thousands of characters, and each block around the step repeats it. */
function ErrorLine({ text }: { text: string }) {
  return (
    <p class="bad">
      <Clipped text={text} length={300} />
    </p>
  );
}

function UnderWay({ task, path }: { task: RunProps['task']; path: string }) {
  const wait = task.waitingFor?.find((one) => one.path === path);
  return (
    <li>
      <div class="what">
        <Clipped text={path} /> <Badge state={wait ? 'waiting' : task.state} />{' '}
        {wait?.child && <TaskId id={wait.child} />}
      </div>
    </li>
  );
}

function Bar({ step: { startedAt, finishedAt, status }, span: { from, to } }: { step: TimelineStep; span: Span }) {
  const NARROWEST = 1.5;
  const share = (millis: number) => (100 * millis) / Math.max(to - from, 1);
  const width = Math.max(share(finishedAt - startedAt), NARROWEST);
  return (
    <svg class="bar" data-state={status} aria-hidden="true">
      <title>Started after {roughly(startedAt - from)}</title>
      <rect x={`${Math.min(share(startedAt - from), 100 - width)}%`} width={`${width}%`} height="100%" rx={2} />
    </svg>
  );
}
