import { causeOf, otherWarnings, queuesBehind, UNFINISHED_STATES } from '@drover/admin/api';
import type { Explanation, QueueReport } from '@drover/admin/api';
import type { TaskInfo } from '@drover/core';
import { useState } from 'preact/hooks';
import { api } from '../data/api.js';
import { LIVE, useFleet } from '../data/fleet.js';
import { holdsOn } from '../data/hold-ups.js';
import type { Wire } from '../data/request.js';
import { useLoad } from '../data/use-load.js';
import { count, list, plural, visibly, withShortWords } from '../format.js';
import { Card } from '../parts/layout.js';
import { queueLink } from '../route.js';

/** So many queues fit on the first screen with all their reasons, and so many with a line each. */
const FIT = { whole: 6, brief: 30 };

/** The queues that are behind, worst first. */
export function QueuesBehind() {
  const behind = queuesBehind(useFleet().queues);
  const [showsAll, setShowsAll] = useState(false);
  if (behind.length === 0) return null;
  const isBrief = behind.length > FIT.whole;
  const shown = showsAll ? behind : behind.slice(0, FIT.brief);
  const showAll = shown.length < behind.length && (
    <button type="button" onClick={() => setShowsAll(true)}>
      Show all
    </button>
  );

  return (
    <Card title="Behind" note={`${plural(behind.length, 'queue')}, worst first`} actions={showAll}>
      <ol class={isBrief ? 'behind brief' : 'behind'} aria-label="Queues that are behind">
        {shown.map(({ name, counts, reasons }) => {
          const causes = reasons.map((held) => shownCause(held, name)).join(' ');
          return (
            <li key={name}>
              <a href={queueLink(name)} title={name}>
                {name}
              </a>
              <span class="backlog">{count(counts.waiting)} waiting</span>
              <span class="reason">{reasons[0]?.reason}</span>
              <span class="causes" title={reasons.map(({ message }) => visibly(message)).join('\n')}>
                {causes}
              </span>
            </li>
          );
        })}
      </ol>
    </Card>
  );
}

export function QueueReasons({ queue }: { queue: Wire<QueueReport> }) {
  // While nothing waits, nothing is held up, but an operator should still know.
  const stops = queue.counts.waiting === 0 ? holdsOn('it', queue) : [];
  return (
    <>
      {stops.length > 0 && <p class="notice warning">No task starts while {list(stops)}.</p>}
      <Reasons label="Why tasks are waiting" reasons={queue.reasons} />
      {otherWarnings(queue).map(({ message }) => (
        <p class="notice warning">{message}</p>
      ))}
    </>
  );
}

export function TaskReasons({ task: { id, state } }: { task: Pick<TaskInfo, 'id' | 'state'> }) {
  const mayBeHeld = state !== 'running' && UNFINISHED_STATES.includes(state);
  const { value = [] } = useLoad(id, async (signal) => (mayBeHeld ? api.explainTask(id, signal) : []), {
    ...LIVE,
    stage: state,
  });
  return mayBeHeld ? <Reasons label="Why it is not running" reasons={value} /> : null;
}

function Reasons({ label, reasons }: { label: string; reasons: Wire<Explanation>[] }) {
  if (reasons.length === 0) return null;
  return (
    <ul class="notice warning reasons" aria-label={label}>
      {reasons.map((held) => (
        <li>
          <span class="reason">{held.reason}</span>
          <span>
            {shownCause(held)} <Remedy text={held.remedy} />
          </span>
        </li>
      ))}
    </ul>
  );
}

/** A long name would crowd out the reason, and that of a `queue` which stands beside it need not be told again. */
function shownCause(held: Wire<Explanation>, queue?: string): string {
  const cause = causeOf(held);
  return visibly(withShortWords(queue ? cause.replace(`Queue ${queue} `, 'It ') : cause));
}

/** Commands stand between backticks. */
function Remedy({ text }: { text: string }) {
  return <span class="muted">{text.split('`').map((part, index) => (index % 2 ? <code>{part}</code> : part))}</span>;
}
