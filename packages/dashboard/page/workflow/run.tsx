import type { TaskInfo, TraceEntry } from '@drover/core';
import { api } from '../data/api.js';
import type { Wire } from '../data/request.js';
import { useLoad } from '../data/use-load.js';
import { roughly } from '../format.js';
import { Failure } from '../parts/errors.js';
import { Card, Empty } from '../parts/layout.js';
import { Loaded } from '../parts/loaded.js';
import { Table } from '../parts/table.js';
import { Badge } from '../parts/values.js';
import { Diagram } from './diagram.js';

export function WorkflowRun({ task }: { task: Wire<TaskInfo> }) {
  const load = useLoad(`${task.id} ${task.version}`, (signal) => api.outline(task, signal));
  return (
    <div class="columns">
      <Card title="Workflow" note={`version ${task.version ?? 'unknown'}`}>
        <Loaded load={load} what="the diagram">
          {(outline) =>
            outline ? <Diagram outline={outline} run={task} /> : <Empty>No worker has registered this version.</Empty>
          }
        </Loaded>
      </Card>
      <Card title="Trace" note="a long run keeps only its latest entries">
        <Trace entries={task.trace ?? []} />
      </Card>
    </div>
  );
}

function Trace({ entries }: { entries: TraceEntry[] }) {
  return (
    <Table
      label="Trace"
      rows={entries.map((entry, index) => ({ ...entry, index }))}
      keyOf={({ index }) => String(index)}
      empty="No step has ended yet."
      columns={[
        {
          title: 'Step',
          kind: 'text',
          cell: ({ path, error, decision }) => [
            <span title={path}>{path}</span>,
            decision && <small>{[decision.result ? 'yes' : 'no', decision.rule].filter(Boolean).join(', by ')}</small>,
            error && (
              <small class="bad">
                <Failure error={error} />
              </small>
            ),
          ],
        },
        { title: 'Outcome', cell: ({ status }) => <Badge state={status} /> },
        { title: 'Attempts', kind: 'number', cell: ({ attempts }) => attempts },
        { title: 'Took', kind: 'number', cell: ({ startedAt, finishedAt }) => roughly(finishedAt - startedAt) },
      ]}
    />
  );
}
