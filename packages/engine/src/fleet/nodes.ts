import type { HandlerSettings, WorkflowVersion } from '@drover/core';
import { queueName } from '@drover/core';
import type { Engine } from '../engine.js';
import { redisKey } from '../layout/keys.js';
import type { EncryptionMark } from '../queues/namespace-record.js';
import { pairs, script } from '../scripts/script.js';
import { attempt, parseJson } from '../tasks/task-reader.js';

/** A node's figures for one queue. Times are milliseconds, summed since it started. */
interface NodeQueueReport {
  name: string;
  tasks: string[];
  running: number;
  runs: number;
  runTime: number;
  waitTime: number;
}

/** A pool that cannot keep a process, with the tasks of one queue that it is for. */
export interface PoolDown {
  name: string;
  queue: string;
  tasks: string[];
  reason: string;
}

/** What a worker says of itself. */
export interface NodeHeartbeat {
  name: string;
  host: string;
  pid: number;
  version: string;
  /** In force now. */
  concurrency: number;
  /** What its code or flags say. */
  configuredConcurrency: number;
  running: number;
  /** The ids of the first hundred. */
  runningTasks: string[];
  queues: NodeQueueReport[];
  pools: { name: string; size: number; strategy: string; busy: number; backlog: number }[];
  /** A node of the first release reports none of these four. A batch has one slot, and a prefetched task counts as one. */
  slotsInUse?: [queue: string, slots: number][];
  /** The pools that can take no more work. */
  poolsFull?: Omit<PoolDown, 'reason'>[];
  poolsDown?: PoolDown[];
  workflows?: { queue: string; task: string; versions: number[] }[];
  /** The newest that it reads. A node of the first release does not say, and reads 1. */
  format?: number;
  /** If it has secrets. */
  encryption?: { fingerprints: string[]; encrypts: boolean };
  schedules: { queue: string; name: string }[];
  rss: number;
  /** Milliseconds since it started. */
  uptime: number;
  stopping: boolean;
}

export interface NodeRecord extends NodeHeartbeat {
  id: string;
  alive: boolean;
  heartbeatAt: number;
  /** An operator's limit, whether or not the node has seen it yet. */
  operatorConcurrency: number | undefined;
  /** Whether that limit is this process's own, and not its name's. */
  hasOwnLimit: boolean;
}

/** A task that some worker has served. It outlives the worker. */
interface CatalogEntry extends Partial<WorkflowVersion> {
  queue: string;
  task: string;
}

interface NodeList {
  now: number;
  records: string[];
  deadlines: string[];
  limits: string[];
}

interface HeartbeatReply {
  known: boolean;
  concurrency?: number;
  encryption?: EncryptionMark;
}

const heartbeat = script<HeartbeatReply>('fleet/heartbeat');
const leave = script('fleet/leave');
const list = script<NodeList>('fleet/list-nodes');
const limit = script('fleet/limit-node');
const ENTRIES_PER_CALL = 100;

/** `known` is false at the first beat, and after Redis has lost its data. `concurrency` is an operator's limit. */
export function sendHeartbeat(
  engine: Engine,
  report: NodeHeartbeat,
  aliveFor: number,
  serves?: readonly HandlerSettings[],
): Promise<HeartbeatReply> {
  const catalog = serves && entriesOf(serves).flatMap((entry) => [fieldOf(entry), JSON.stringify(entry)]);
  const args = {
    id: engine.id,
    name: report.name,
    report: JSON.stringify(withReasons(report, (reason) => engine.cipher.seal(reason))),
    aliveFor,
    catalog,
  };
  return engine.errands.run(heartbeat, engine.fleet, args);
}

export async function removeNode(engine: Engine, id: string): Promise<void> {
  await engine.run(leave, engine.fleet, { id });
}

/** Live nodes, and for a while those that died. */
export async function listNodes(engine: Engine): Promise<NodeRecord[]> {
  const reply = await engine.run(list, engine.fleet, {});
  const deadlines = new Map(pairs<string>(reply.deadlines));
  const limits = new Map(pairs<string>(reply.limits));
  return pairs<string>(reply.records).map(([id, record]) => {
    const report = JSON.parse(record.slice(record.indexOf(' ') + 1)) as NodeHeartbeat;
    const limited = limits.get(`id:${id}`) ?? limits.get(`name:${report.name}`);
    return {
      ...withReasons(report, (reason) => attempt(() => engine.cipher.open(reason)) ?? 'encrypted'),
      id,
      alive: Number(deadlines.get(id)) >= reply.now,
      heartbeatAt: Number.parseInt(record, 10),
      operatorConcurrency: limited === undefined ? undefined : Number(limited),
      hasOwnLimit: limits.has(`id:${id}`),
    };
  });
}

/** Sets, or with `undefined` clears, the concurrency of one process, or of all that have a name, now or later. */
export async function limitNodes(engine: Engine, idOrName: string, concurrency: number | undefined): Promise<void> {
  const nodes = await listNodes(engine);
  const node = nodes.find(({ id }) => id === idOrName);
  const name = node?.name ?? idOrName;
  const concerned = node ? [node] : nodes.filter((other) => other.name === name);
  await engine.run(limit, engine.fleet, { id: node?.id, name, concurrency, nodes: concerned.map(({ id }) => id) });
}

export async function readCatalog(engine: Engine): Promise<CatalogEntry[]> {
  const entries = await engine.connection.send((client) => client.hvals(redisKey(engine.fleet, 'catalog')));
  return entries.map((json) => JSON.parse(json) as CatalogEntry);
}

/** The versions of these workflows that the catalog has with other nodes. Ask before a heartbeat replaces them. */
export async function findChangedWorkflows(
  engine: Engine,
  serves: readonly HandlerSettings[],
): Promise<CatalogEntry[]> {
  const workflows = entriesOf(serves).filter(({ fingerprint }) => fingerprint !== undefined);
  const changed: CatalogEntry[] = [];
  for (let at = 0; at < workflows.length; at += ENTRIES_PER_CALL) {
    const some = workflows.slice(at, at + ENTRIES_PER_CALL);
    const stored = await engine.connection.send((client) =>
      client.hmget(redisKey(engine.fleet, 'catalog'), ...some.map(fieldOf)),
    );
    const registered = stored.map((json) => parseJson<CatalogEntry>(json ?? undefined)?.fingerprint);
    changed.push(...some.filter(({ fingerprint }, index) => (registered[index] ?? fingerprint) !== fingerprint));
  }
  return changed;
}

/** Why a pool is down may quote what its process printed. */
function withReasons(report: NodeHeartbeat, change: (reason: string) => string): NodeHeartbeat {
  const poolsDown = report.poolsDown?.map((down) => ({ ...down, reason: change(down.reason) }));
  return poolsDown ? { ...report, poolsDown } : report;
}

function entriesOf(serves: readonly HandlerSettings[]): CatalogEntry[] {
  return serves.flatMap(({ queue, name, versions }) =>
    (versions ?? [undefined]).map((described) => ({ queue: queueName(queue), task: name, ...described })),
  );
}

function fieldOf({ queue, task, version = 0 }: CatalogEntry): string {
  return JSON.stringify([queue, task, version]);
}
