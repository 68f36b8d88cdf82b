import type { RunTimeline } from '@drover/admin';
import type { TaskInfo } from '@drover/core';
import { useState } from 'preact/hooks';
import { api } from '../data/api.js';
import { useFleet } from '../data/fleet.js';
import type { Wire } from '../data/request.js';
import { useLoad } from '../data/use-load.js';
import { count } from '../format.js';
import { Card, Empty } from '../parts/layout.js';
import { Loaded } from '../parts/loaded.js';
import { JsonBlock } from '../parts/text-block.js';
import { Diagram } from './diagram.js';
import { Timeline } from './timeline.js';

/** Data up to this size is loaded again whenever the run moves. More is loaded on request. */
const MAX_FOLLOWED_BYTES = 64 * 1024;

export interface RunProps {
  task: Wire<TaskInfo>;
  timeline: RunTimeline;
}

/** A function has no shape to draw. */
export function WorkflowRun(run: RunProps) {
  if (run.timeline.form === 'function') return <Timeline {...run} />;
  return (
    <div class="columns">
      <Drawing {...run} />
      <Timeline {...run} />
    </div>
  );
}

function Drawing({ task, timeline: { steps, failedAt } }: RunProps) {
  const load = useLoad(`${task.id} ${task.version}`, (signal) => api.outline(task, signal));
  const run = { steps, failedAt, position: task.position, state: task.state };
  return (
    <Card title="Workflow" note={`version ${task.version}`}>
      <Loaded load={load} what="the diagram">
        {(outline) =>
          outline ? <Diagram outline={outline} run={run} /> : <Empty>No worker has registered this version.</Empty>
        }
      </Loaded>
    </Card>
  );
}

/** What `producer.data` gives, where the page does not have it already as the result or in the timeline. */
export function RunData({ task, timeline }: RunProps) {
  const [asked, setAsked] = useState(0);
  const { form, omitted, dataSize = 0 } = timeline;
  if (useFleet().data === false) return null;
  if (form === 'nodes' ? task.state === 'completed' : omitted === 0) return null;
  const follows = form === 'nodes' && dataSize <= MAX_FOLLOWED_BYTES;
  const offer = form === 'nodes' ? `Load about ${count(Math.ceil(dataSize / 1024))} KB` : 'Load all results';
  return (
    <Card title="Data" note={form === 'nodes' ? 'ctx.data' : 'the results of all finished steps'}>
      {(follows || asked > 0) && (
        <Data id={task.id} stage={follows ? `${task.state} ${timeline.traced}` : `${asked}`} />
      )}
      {!follows && (
        <p class="footnote">
          <button onClick={() => setAsked(asked + 1)}>{asked > 0 ? 'Load again' : offer}</button>
        </p>
      )}
    </Card>
  );
}

function Data({ id, stage }: { id: string; stage: string }) {
  const load = useLoad(id, (signal) => api.data(id, signal), { stage });
  return (
    <Loaded load={load} what="the data">
      {({ data }) => (data === undefined ? <Empty>None yet.</Empty> : <JsonBlock value={data} />)}
    </Loaded>
  );
}
