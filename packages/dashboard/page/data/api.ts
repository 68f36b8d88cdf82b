import type {
  AuditEntry,
  BulkOutcome,
  Explanation,
  FailureReport,
  KeyChanges,
  KeyRef,
  KeyReport,
  NodeReport,
  Page,
  QueueChanges,
  QueueReport,
  Role,
  RunTimeline,
  ScheduleReport,
  SharedLimitReport,
  SingletonReport,
  Stats,
  TaskAction,
  TaskFilter,
  TaskPage,
} from '@drover/admin';
import type { ChildOutcome, DequeueOutcome, FinalState, TaskInfo, WorkflowOutline } from '@drover/core';
import type { Query } from '../route.js';
import { ApiError, request, type Wire } from './request.js';

export interface Caller {
  namespace: string;
  role: Role;
  name?: string;
  /** Tasks' inputs, results, keys, logs and error messages are withheld. */
  data?: false;
}

export type Filter = Omit<TaskFilter, 'since' | 'until'> & { since?: string; until?: string };

type Steer = 'pause' | 'resume';

const ACTION_PATHS = { retry: 'retry', retryStep: 'retry-step', runNow: 'run-now' };

/** A path whose parts are escaped. */
const at = (fixed: TemplateStringsArray, ...parts: string[]) => String.raw(fixed, ...parts.map(encodeURIComponent));
const get = <Reply>(path: string, signal?: AbortSignal, query?: Query) =>
  request<Reply>('GET', path, { query, signal });
const list = async <Item>(path: string, signal?: AbortSignal) => (await get<Page<Item>>(path, signal)).items;

function nullIfMissing(error: unknown): null {
  if (error instanceof ApiError && error.status === 404) return null;
  throw error;
}

/** Every request that the page makes. */
export const api = {
  caller: (signal: AbortSignal) => get<Caller>('me', signal),

  stats: (query: { queue?: string; since: number }, signal: AbortSignal) => get<Stats>('stats', signal, query),
  audit: (query: Query, signal: AbortSignal) => get<Page<AuditEntry>>('audit', signal, query),

  queues: (signal?: AbortSignal) => get<{ items: QueueReport[]; time: Date }>('queues', signal),
  queue: (name: string) => get<QueueReport>(at`queues/${name}`),
  createQueue: (name: string) => request('POST', 'queues', { body: { name } }),
  updateQueue: (name: string, body: QueueChanges) => request<QueueReport>('PATCH', at`queues/${name}`, { body }),
  steerQueue: (name: string, verb: Steer | 'end-hold') => request('POST', at`queues/${name}/${verb}`),
  drainQueue: async (name: string, selection: string) =>
    (await request<{ deleted: number }>('POST', at`queues/${name}/drain`, { body: { selection }, untimed: true }))
      .deleted,
  deleteQueue: (name: string, force: boolean) =>
    request('DELETE', at`queues/${name}`, { query: { force: `${force}` }, untimed: true }),

  keys: (queue: string, signal: AbortSignal) => list<KeyReport>(at`queues/${queue}/keys`, signal),
  key: ({ queue, group, key }: KeyRef) => get<KeyReport>(at`queues/${queue}/key`, undefined, { group, key }),
  updateKey: ({ queue, group, key }: KeyRef, body: KeyChanges) =>
    request<KeyReport>('PATCH', at`queues/${queue}/key`, { query: { group, key }, body }),
  steerKey: ({ queue, group, key }: KeyRef, verb: Steer | 'end-hold') =>
    request('POST', at`queues/${queue}/key/${verb}`, { query: { group, key } }),

  sharedLimits: (signal: AbortSignal) => list<SharedLimitReport>('shared-limits', signal),
  sharedLimit: (name: string) => get<SharedLimitReport>(at`shared-limits/${name}`),
  updateSharedLimit: (name: string, body: KeyChanges) =>
    request<SharedLimitReport>('PATCH', at`shared-limits/${name}`, { body }),
  steerSharedLimit: (name: string, verb: Steer | 'end-hold') => request('POST', at`shared-limits/${name}/${verb}`),

  nodes: (signal?: AbortSignal) => list<NodeReport>('nodes', signal),
  updateNode: async (idOrName: string, concurrency: number | null) =>
    (await request<Page<NodeReport>>('PATCH', at`nodes/${idOrName}`, { body: { concurrency } })).items,

  tasks: ({ input, meta, state, ...filter }: Filter, paging: { cursor?: string; limit: number }, signal: AbortSignal) =>
    get<TaskPage>('tasks', signal, {
      ...filter,
      state: state?.toString(),
      input: input && JSON.stringify(input),
      meta: meta && JSON.stringify(meta),
      ...paging,
    }),
  children: (id: string, query: { state?: FinalState; cursor?: string; limit: number }, signal: AbortSignal) =>
    get<Page<ChildOutcome>>(at`tasks/${id}/children`, signal, query),
  countTasks: async (filter: Pick<Filter, 'queue' | 'needsAttention'>) =>
    (await request<{ count: number }>('GET', 'tasks/count', { query: filter, untimed: true })).count,
  failures: (query: { queue?: string; sample: number; cursor?: string }, signal: AbortSignal) =>
    get<FailureReport>('tasks/failures', signal, query),
  taskInput: (id: string) => get<{ input: unknown; revision: string }>(at`tasks/${id}/input`),
  /** `input` is JSON text, which goes as it is: parsing it here would round a long number. */
  retryWithInput(id: string, input: string, revision: string | undefined) {
    const json = `${JSON.stringify({ revision, exact: true }).slice(0, -1)},"input":${input}}`;
    return request('POST', at`tasks/${id}/retry`, { json });
  },
  task: (id: string, signal?: AbortSignal) => get<TaskInfo>(at`tasks/${id}`, signal).catch(nullIfMissing),
  explainTask: (id: string, signal?: AbortSignal) => list<Explanation>(at`tasks/${id}/explain`, signal),
  /** A task, with its timeline if it is a workflow run that has begun. */
  async run(id: string, signal?: AbortSignal): Promise<[Wire<TaskInfo> | null, RunTimeline | null]> {
    const task = await api.task(id, signal);
    if (task?.version === undefined) return [task, null];
    return [task, await get<RunTimeline>(at`tasks/${task.id}/timeline`, signal).catch(nullIfMissing)];
  },
  data: (id: string, signal: AbortSignal, step?: string) =>
    get<{ data?: unknown }>(at`tasks/${id}/data`, signal, { step }),
  /** `value` is JSON text. */
  signal(id: string, name: string, value: string | undefined, idempotencyKey: string) {
    const fields = JSON.stringify({ name, idempotencyKey });
    const json = value === undefined ? fields : `${fields.slice(0, -1)},"value":${value}}`;
    return request('POST', at`tasks/${id}/signals`, { json });
  },
  steerTask: (id: string, action: Exclude<TaskAction, 'cancel'>) =>
    action === 'delete' ? request('DELETE', at`tasks/${id}`) : request('POST', at`tasks/${id}/${ACTION_PATHS[action]}`),
  cancelTask: async (id: string) =>
    (await request<{ outcome: Exclude<DequeueOutcome, 'not-found'> }>('POST', at`tasks/${id}/cancel`)).outcome,
  bulk: (action: TaskAction, filter: Filter, options: { dryRun?: boolean; cursor?: string; selection?: string }) =>
    request<BulkOutcome>('POST', 'tasks/bulk', { body: { action, filter, ...options } }),
  outline: ({ queue, task, version }: Pick<TaskInfo, 'queue' | 'task' | 'version'>, signal: AbortSignal) =>
    get<WorkflowOutline>(at`queues/${queue}/workflows/${task}`, signal, { version }).catch(nullIfMissing),

  schedules: (query: { prefix?: string; cursor?: string }, signal: AbortSignal) =>
    get<Page<ScheduleReport>>('schedules', signal, query),
  findSchedule: (id: string, signal: AbortSignal) =>
    get<ScheduleReport & { typedInput?: unknown }>(at`schedules/${id}`, signal).catch(nullIfMissing),
  schedule: (id: string) => get<ScheduleReport>(at`schedules/${id}`),
  steerSchedule: (id: string, verb: Steer | 'run-now') => request('POST', at`schedules/${id}/${verb}`),
  removeSchedule: async (id: string) => (await request<{ cancelled: number }>('DELETE', at`schedules/${id}`)).cancelled,

  singletons: (signal: AbortSignal) => list<SingletonReport>('singletons', signal),
  steerSingleton: (name: string, verb: Steer | 'run-now') => request('POST', at`singletons/${name}/${verb}`),
  removeSingleton: (name: string) => request('DELETE', at`singletons/${name}`),
};
