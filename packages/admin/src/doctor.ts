import { DroverError, formatDuration } from '@drover/core';
import { listNodes, readFormat, type Engine, type NodeRecord } from '@drover/engine';
import { readServerFacts, type ServerFacts } from '@drover/engine/admin';
import { findOutdatedSchedules } from '@drover/engine/schedules';
import { FORMAT_VERSION } from '@drover/redis';
import { causeOf, otherWarnings, OVERDUE_AFTER, queuesBehind } from './api/index.js';
import type { Finding, QueueReport, Reason } from './api/index.js';
import { START_A_SCHEDULER } from './explain/task-reasons.js';
import { REMEDIES } from './explain/unserved.js';
import { nameNodes } from './nodes.js';
import { reportQueues } from './queues/report.js';

const MAX_SKEW = 2000;
const MEMORY_WARNING = 0.8;
const MEMORY_PROBLEM = 0.95;
const AT_THE_HOST = "in your host's console or parameter group, or in redis.conf if you run Redis yourself.";
/** No worker will ever start these tasks. Any other reason is a limit that somebody chose, or a backlog. */
const UNSERVED: Reason[] = ['no-node', 'no-handler', 'no-secret', 'pool-down'];

type Verdict = Omit<Finding, 'check'>;

const ok = (message: string): Verdict => ({ status: 'ok', message });
const warning = (message: string, advice: string): Verdict => ({ status: 'warning', message, advice });
const problem = (message: string, advice: string): Verdict => ({ status: 'problem', message, advice });

export async function examine(engine: Engine): Promise<Finding[]> {
  const findings: Finding[] = [];
  try {
    const servers = await readServerFacts(engine);
    findings.push(...servers.flatMap((server) => examineServer(server, servers.length > 1)));
    findings.push(...(await examineNamespace(engine)));
    findings.push(...examineQueues(await reportQueues(engine)), ...(await examineOutdated(engine)));
  } catch (error) {
    // Anything else is a fault of ours, and no finding about Redis.
    if (!(error instanceof DroverError)) throw error;
    if (error.code === 'INCOMPATIBLE') {
      const verdict = problem(error.message, 'Until then, every producer and worker of this version is refused.');
      return [{ check: 'version', ...verdict }, ...findings.filter(({ check }) => check !== 'version')];
    }
    const advice = 'Check the URL (--redis or REDIS_URL), that Redis runs, and that its user may run admin commands.';
    findings.push({ check: 'connection', ...problem(error.message, advice) });
  }
  return findings;
}

function examineServer(server: ServerFacts, oneOfMany: boolean): Finding[] {
  const checks = { version, eviction, persistence, memory, clock };
  return (Object.keys(checks) as (keyof typeof checks)[]).map((check) => {
    const verdict = checks[check](server);
    return { check, ...verdict, message: oneOfMany ? `${server.address}: ${verdict.message}` : verdict.message };
  });
}

function version({ info }: ServerFacts): Verdict {
  const name = info.valkey_version ? `Valkey ${info.valkey_version}` : `Redis ${info.redis_version}`;
  if (Number.parseInt(info.redis_version ?? '') >= 7) return ok(`${name}.`);
  return problem(`${name} is too old.`, 'Upgrade to Redis 7.0 or newer, or to Valkey.');
}

function eviction({ info: { maxmemory_policy: policy }, isConfigurable }: ServerFacts): Verdict {
  if (policy === 'noeviction') return ok('Redis never evicts keys.');
  const advice = isConfigurable
    ? 'Run `CONFIG SET maxmemory-policy noeviction`, and put the same in its configuration.'
    : `Set the eviction policy (maxmemory-policy) to noeviction ${AT_THE_HOST}`;
  if (policy === undefined) return warning('Redis does not say whether it evicts keys when it is full.', advice);
  return problem(`maxmemory-policy is ${policy}, so a full Redis silently drops tasks or leases.`, advice);
}

function persistence({ info, isConfigurable }: ServerFacts): Verdict {
  if (info.aof_last_write_status === 'err' || info.rdb_last_bgsave_status === 'err') {
    return problem('Redis could not write to its disk.', "Look at Redis's log, and at the disk's free space.");
  }
  if (info.aof_enabled === '1') return ok('The append-only file is on.');
  const advice = isConfigurable
    ? 'Run `CONFIG SET appendonly yes`, and put the same in its configuration.'
    : `Turn on persistence (appendonly) ${AT_THE_HOST} If the host has none, use a replica with automatic failover.`;
  if (info.aof_enabled === undefined) return warning('Redis does not say whether it keeps its data on disk.', advice);
  return warning(
    'The append-only file is off, so a restart loses every task since the last snapshot, if there is one.',
    advice,
  );
}

function memory({ info }: ServerFacts): Verdict {
  const megabytes = (bytes: number) => `${Math.ceil(bytes / 2 ** 20)} MiB`;
  const [used, max] = [Number(info.used_memory), Number(info.maxmemory)];
  const limit = max || Number(info.total_system_memory);
  const message = `${megabytes(used)} used${limit ? ` of ${max ? '' : "the machine's "}${megabytes(limit)}` : ''}.`;
  if (!limit || used < limit * MEMORY_WARNING) return ok(message);
  const advice = 'Add workers to drain the backlog, keep fewer finished tasks, or give Redis more memory.';
  return (used < limit * MEMORY_PROBLEM ? warning : problem)(message, advice);
}

function clock({ skew }: ServerFacts): Verdict {
  if (Math.abs(skew) <= MAX_SKEW) return ok("This machine's clock agrees with Redis's.");
  return warning(
    `This machine's clock is ${formatDuration(Math.abs(skew))} ${skew > 0 ? 'ahead of' : 'behind'} Redis's.`,
    "Run NTP on both. Delays and leases follow Redis's clock, but a Date made here is off by that much.",
  );
}

async function examineNamespace(engine: Engine): Promise<Finding[]> {
  const [stored, nodes] = await Promise.all([readFormat(engine), listNodes(engine)]);
  const live = nodes.filter(({ alive }) => alive);
  const ofEncryption = engine.record.isEncrypted ? encryption(live) : [];
  return [
    { check: 'format', ...format(stored, live) },
    ...ofEncryption.map((verdict) => ({ check: 'encryption' as const, ...verdict })),
  ];
}

function format(stored: number, live: NodeRecord[]): Verdict {
  const older = live.filter((node) => (node.format ?? 1) < stored);
  if (older.length > 0) {
    return problem(
      `Nodes of version 0.1 cannot read format ${stored}: ${nameNodes(older)}.`,
      'Stop them now. They fail tasks that are encrypted.',
    );
  }
  if (stored === FORMAT_VERSION) return ok(`The namespace is in format ${stored}.`);
  return ok(`The namespace is in format ${stored}, which version 0.1 can share. Encryption needs \`drover upgrade\`.`);
}

function encryption(live: NodeRecord[]): Verdict[] {
  const inUse = new Set(
    live.flatMap((node) => (node.encryption?.encrypts ? node.encryption.fingerprints.slice(0, 1) : [])),
  );
  const addSecret = 'Restart them with every secret in DROVER_ENCRYPTION_SECRETS.';
  const warnOf = (which: string, advice: string, isMeant: (node: NodeRecord) => unknown) => {
    const meant = live.filter(isMeant);
    return meant.length > 0 ? [warning(`Nodes ${which}: ${nameNodes(meant)}.`, advice)] : [];
  };
  const warnings = [
    ...warnOf(
      'have no secret, and so run no task',
      `${addSecret} If the namespace was encrypted by mistake, run \`drover encryption disable\`.`,
      (node) => !node.encryption,
    ),
    ...warnOf(
      'still write plain data',
      'Restart them without encrypt: false or DROVER_ENCRYPT.',
      (node) => node.encryption?.encrypts === false,
    ),
    ...[...inUse].flatMap((fingerprint) =>
      warnOf(
        `lack the secret ${fingerprint}, with which others encrypt`,
        addSecret,
        (node) => node.encryption?.fingerprints.includes(fingerprint) === false,
      ),
    ),
  ];
  return warnings.length > 0 ? warnings : [ok('The namespace is encrypted, and no live node writes plain data.')];
}

function examineQueues(queues: QueueReport[]): Finding[] {
  const behind = queuesBehind(queues).flatMap(({ name, reasons }) =>
    reasons.map((held) =>
      (UNSERVED.includes(held.reason) ? problem : warning)(`${name}: ${causeOf(held)}`, held.remedy),
    ),
  );
  const others = queues.flatMap((queue) =>
    otherWarnings(queue).map(({ type, message }) => problem(`${queue.name}: ${message}`, REMEDIES[type])),
  );
  const overdue = queues
    .filter(({ scheduleOverdue = 0 }) => scheduleOverdue > OVERDUE_AFTER)
    .map(({ name, scheduleOverdue = 0 }) =>
      problem(
        `${name}: A schedule was due ${formatDuration(scheduleOverdue - (scheduleOverdue % 1000))} ago.`,
        START_A_SCHEDULER,
      ),
    );
  const report = (check: Finding['check'], troubles: Verdict[], otherwise: string) =>
    (troubles.length > 0 ? troubles : [ok(otherwise)]).map((verdict) => ({ check, ...verdict }));
  return [
    ...report('queues', [...behind, ...others], 'Every waiting task has a worker.'),
    ...report('schedules', overdue, 'No schedule is overdue.'),
  ];
}

/** The stored schedules that could not be registered as they are. */
async function examineOutdated(engine: Engine): Promise<Finding[]> {
  const { items, total } = await findOutdatedSchedules(engine);
  const advice =
    'It goes on as it ran. Register it again with what you mean; if it has no name and its cron or zone changes, dequeue this one.';
  const messages = items.map(({ id, queue, name, task, reason }) => {
    const subject = name ? `Schedule "${name}"` : `A schedule of task "${task}"`;
    return `${queue}: ${subject} (${id}) is outdated: ${reason}`;
  });
  if (total > items.length) messages.push(`${total - items.length} more schedules are outdated.`);
  return messages.map((message) => ({ check: 'schedules', ...warning(message, advice) }));
}
