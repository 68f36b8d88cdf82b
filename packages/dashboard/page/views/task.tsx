import { formatLog, isShortId, type RunTimeline } from '@drover/admin/api';
import type { FanOutCounts, HistoryEntry, TaskInfo } from '@drover/core';
import { useEffect } from 'preact/hooks';
import { api } from '../data/api.js';
import { LIVE, useFleet } from '../data/fleet.js';
import type { Wire } from '../data/request.js';
import { useLiveTask } from '../data/use-live-task.js';
import { useLoad } from '../data/use-load.js';
import { plural, roughly, shortId } from '../format.js';
import { Failure } from '../parts/errors.js';
import { NoAccess, Unopened, UnopenedNotice } from '../parts/hidden-data.js';
import { Card, Empty, Facts, View } from '../parts/layout.js';
import { Loaded } from '../parts/loaded.js';
import { JsonBlock, TextBlock } from '../parts/text-block.js';
import { Badge, Clipped, QueueName, TaskId, Time } from '../parts/values.js';
import { link, scheduleLink, taskLink } from '../route.js';
import { RunData, WorkflowRun } from '../workflow/run.js';
import { Waits } from '../workflow/waits.js';
import { FanOut } from './fan-out.js';
import { TaskReasons } from './reasons.js';
import { TaskActions } from './task-actions.js';
import { TaskOutput } from './task-output.js';

type TaskProps = { task: Wire<TaskInfo> };

export function Task({ id }: { id: string }) {
  const load = useLoad(id, (signal) => api.run(id, signal), isShortId(id) ? {} : LIVE);
  const wholeId = isShortId(id) && load.value?.[0]?.id;
  // Looking for a short id is too much work to repeat at each refresh.
  useEffect(() => {
    if (wholeId) location.replace(taskLink(wholeId));
  }, [wholeId]);
  return (
    <Loaded load={load} what="the task">
      {([task, timeline]) =>
        task ? (
          <TaskDetail key={task.id} task={task} timeline={timeline} />
        ) : (
          <View title="No such task">
            <Empty>
              There is no task <code>{id}</code>. It may have been deleted, or have outlived its queue's retention.
            </Empty>
          </View>
        )
      }
    </Loaded>
  );
}

function TaskDetail({ task: loaded, timeline }: TaskProps & { timeline: RunTimeline | null }) {
  const [task, emitted] = useLiveTask(loaded);
  const { state, error, result, progress, meta, logLines, stdout, stderr, unopened = {} } = task;
  const data = {
    Input: { value: task.input, why: unopened.input },
    [task.fanOut ? 'Counts when it settled' : 'Result']: { value: result, why: unopened.result },
    Progress: task.fanOut ? {} : { value: progress, why: unopened.progress },
    Meta: { value: Object.keys(meta).length > 0 ? meta : undefined, why: unopened.meta },
  };
  const output = { Logs: formatLog(logLines), Stdout: stdout, Stderr: stderr };
  const actions = task.series ? (
    <a href={scheduleLink(task.id)}>This is a schedule</a>
  ) : (
    <TaskActions task={task} timeline={timeline} />
  );

  return (
    <View
      title={task.task}
      note={[<Badge state={task.cancelling ? 'cancelling' : state} />, task.fanOut && <Badge state="fan-out" />]}
      actions={actions}
    >
      <NoAccess>The input, result, logs and errors' messages are left out</NoAccess>
      <UnopenedNotice of={{ ...timeline, ...task }} />
      <TaskReasons task={task} />
      {task.needsAttention && (
        <p class="notice bad">
          This run needs attention.{task.notUndone?.length ? ` Not undone: ${task.notUndone.join(', ')}` : ''}
        </p>
      )}
      {error && state !== 'completed' && (
        <div class="notice bad">
          <div class="ending">
            {timeline?.failedAt !== undefined && (
              <p>
                <strong>
                  Failed at <Clipped text={timeline.failedAt} />
                </strong>
              </p>
            )}
            <Failure error={error} />
          </div>
        </div>
      )}
      {timeline?.retryStepRefusal && (
        <p class="notice warning">This run cannot go on at the step that failed. {timeline.retryStepRefusal}</p>
      )}
      {task.fanOut && <FanOut task={loaded} counts={progress as FanOutCounts} />}
      {timeline && <Waits task={task} timeline={timeline} />}
      <div class="columns">
        <Summary task={task} />
        <div class="stack">
          {Object.entries(data).map(
            ([title, { value, why }]) =>
              (value !== undefined || why) && (
                <Card key={title} title={title}>
                  {why ? <Unopened why={why} /> : <JsonBlock value={value} />}
                </Card>
              ),
          )}
          {timeline && <RunData task={task} timeline={timeline} />}
        </div>
      </div>
      <TaskOutput output={emitted} />
      {timeline && <WorkflowRun task={task} timeline={timeline} />}
      {task.history.length > 0 && <History task={task} />}
      {Object.entries(output).map(
        ([title, text]) =>
          text && (
            <Card key={title} title={title}>
              <TextBlock text={text} />
            </Card>
          ),
      )}
    </View>
  );
}

function Summary({ task }: TaskProps) {
  const { id, queue, key, node, startedAt, finishedAt, nextRunAt, parentId, childIndex, seriesId } = task;
  return (
    <Card title="Summary">
      <Facts
        of={{
          Id: <code>{id}</code>,
          Queue: <QueueName name={queue} />,
          Version: task.version,
          Key: key && (
            <a href={link('tasks', { queue, key })}>
              <Clipped text={key} />
            </a>
          ),
          Priority: task.priority,
          'Attempts used': !task.fanOut && task.attempts,
          Node: node && <NodeName id={node} />,
          Enqueued: <Time at={task.enqueuedAt} />,
          Started: startedAt && <Time at={startedAt} />,
          Finished: finishedAt && <Time at={finishedAt} />,
          Took: startedAt && finishedAt && roughly(Date.parse(finishedAt) - Date.parse(startedAt)),
          Due: nextRunAt && <Time at={nextRunAt} />,
          [childIndex === undefined ? 'Called by' : 'Fan-out']: parentId && <TaskId id={parentId} />,
          Index: childIndex,
          Schedule: seriesId && (
            <a class="mono" href={scheduleLink(seriesId)}>
              {shortId(seriesId)}
            </a>
          ),
        }}
      />
    </Card>
  );
}

function History({ task }: TaskProps) {
  return (
    <Card title="Attempts that went wrong">
      <ol class="history">
        {task.history.toReversed().map(({ attempt, type, at, node, error, ...edit }) => (
          <li key={`${attempt} ${type} ${at}`}>
            <p>
              <strong>{type === 'edited' ? 'Input' : `Attempt ${attempt}`}</strong> <Badge state={type} />{' '}
              <Time at={at} />
              {node && [' on ', <NodeName id={node} />]}
            </p>
            {type === 'edited' ? <OldInput {...edit} /> : <Failure error={error} />}
          </li>
        ))}
      </ol>
    </Card>
  );
}

function OldInput({ input, inputSize, unopened }: Pick<HistoryEntry, 'input' | 'inputSize' | 'unopened'>) {
  if (unopened?.input) return <Unopened why={unopened.input} />;
  if (inputSize !== undefined) return <p class="muted">It was {plural(inputSize, 'byte')}, too large to keep.</p>;
  return input === undefined ? null : (
    <>
      <p class="muted">It was:</p>
      <JsonBlock value={input} />
    </>
  );
}

function NodeName({ id }: { id: string }) {
  const name = useFleet().nodes.find((node) => node.id === id)?.name;
  return (
    <a href={link('tasks', { node: id })} title={id}>
      {name ?? id}
    </a>
  );
}
