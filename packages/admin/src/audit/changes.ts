import { hasCode } from '@drover/core';
import type { Admin } from '../api/admin.js';
import type { ScheduleRef } from '../api/fleet.js';
import type { KeyChanges, KeyRef } from '../api/queues.js';
import { toLimitChange } from '../queues/limits.js';
import { isEdit } from '../tasks/edit.js';
import type { Change, Sight } from './recorder.js';

/** The names of the methods that change nothing. Any other does not compile until `changesOf` describes it. */
// prettier-ignore
type Reading =
  | 'get' | 'list' | 'count' | 'watch' | 'children' | 'failures' | 'queueOf' | 'explain' | 'stats' | 'outline' | 'timeline'
  | 'stepResult' | 'text' | 'stream' | 'info' | 'verify' | 'status' | 'time' | 'ping' | 'format' | 'doctor' | 'close'
  | 'resolve' | 'input';

/** These have files of their own, beside this one. */
type RecordedApart = 'bulk' | 'producer';

type Describers<Part> = {
  [Name in keyof Part as Changing<Part, Name>]: Part[Name] extends (...args: infer Args) => Promise<infer Result>
    ? (...args: Args) => Change<Result>
    : Describers<Part[Name]>;
};

type Changing<Part, Name extends keyof Part> = Name extends Reading | RecordedApart
  ? never
  : Part[Name] extends string
    ? never
    : Part[Name] extends (...args: never[]) => unknown
      ? Name
      : [Exclude<keyof Part[Name], Reading>] extends [never]
        ? never
        : Name;

const LIMITS = ['concurrency', 'rateLimit', 'overridden'] as const;

/** What the log says of each change. It is given the arguments before they have been checked. */
export function changesOf(admin: Admin, isEncrypted: () => Promise<boolean>): Describers<Admin> {
  const queue = (name: string, ...fields: Fields<Admin['queues']['get']>) => ({
    target: name,
    queue: name,
    look: async () => sightOf(await admin.queues.get(name), fields),
  });
  const key = (ref: KeyRef, ...fields: Fields<Admin['keys']['get']>) => ({
    target: `${ref?.queue}/${ref?.group}/${ref?.key}`,
    queue: ref?.queue,
    look: async () => sightOf(await admin.keys.get(ref), fields),
    facts: () => ({ group: ref.group }),
  });
  const sharedLimit = (name: string, ...fields: Fields<Admin['sharedLimits']['get']>) => ({
    target: name,
    look: async () => sightOf(await admin.sharedLimits.get(name), fields),
  });
  const task = (id: string) => taskChange(admin, id);
  const schedule = (ref: ScheduleRef) => ({
    target: typeof ref === 'string' ? ref : ref?.name,
    async look() {
      const found = await admin.schedules.get(ref);
      return found && { ...sightOf(found, ['paused']), target: found.name ?? found.id, queue: found.queue };
    },
  });
  const singleton = (name: string, ...more: 'runRequested'[]) => ({
    target: name,
    look: async () => sightOf(named(await admin.singletons.list(), name), ['state', 'paused', ...more]),
  });
  const token = (name: string) => ({
    target: name,
    async look() {
      const found = named(await admin.tokens.list(), name);
      return found && { state: { role: found.role, data: found.data ?? true } };
    },
  });

  return {
    queues: {
      create: (made) =>
        queue(
          typeof made === 'string' ? made : made?.name,
          'shards',
          'concurrency',
          'rateLimit',
          ...given(made, ['keep']),
        ),
      update: (name, changes) =>
        limiting(changes, queue(name, ...given(changes, ['concurrency', 'rateLimit', 'keep']), 'overridden')),
      pause: (name) => pausing(true, queue(name, 'paused')),
      resume: (name) => pausing(false, queue(name, 'paused')),
      endHold: (name) => queue(name, 'heldUntil'),
      drain: (name) => ({
        ...contents(admin, name),
        facts: (deleted) => ({ deleted }),
        isLong: true,
        wasCutShort: (error) => !isRefusal(error),
      }),
      delete: (name, options) => ({
        ...contents(admin, name),
        facts: () => ({ force: options?.force ?? false }),
        // One that is not forced may yet be refused.
        isLong: options?.force === true,
        // A forced delete meets a conflict only when tasks keep arriving, after it has deleted the others.
        wasCutShort: (error) => (options?.force === true && hasCode(error, 'CONFLICT')) || !isRefusal(error),
      }),
    },
    keys: {
      update: (ref, changes) => limiting(changes, key(ref, ...LIMITS)),
      pause: (ref) => pausing(true, key(ref, 'paused')),
      resume: (ref) => pausing(false, key(ref, 'paused')),
      endHold: (ref) => key(ref, 'heldUntil'),
    },
    sharedLimits: {
      update: (name, changes) => limiting(changes, sharedLimit(name, ...LIMITS)),
      pause: (name) => pausing(true, sharedLimit(name, 'paused')),
      resume: (name) => pausing(false, sharedLimit(name, 'paused')),
      endHold: (name) => sharedLimit(name, 'heldUntil'),
    },
    tasks: {
      retry: (id, options = {}) => ({
        ...task(id),
        facts: () => (isEdit(options) ? { inputReplaced: true } : {}),
      }),
      retryStep: task,
      runNow: task,
      delete: task,
      cancel: (id) => ({
        ...task(id),
        facts: (outcome) => ({ outcome }),
        wasMade: (outcome) => outcome !== 'finished',
      }),
    },
    schedules: {
      pause: (ref) => pausing(true, schedule(ref)),
      resume: (ref) => pausing(false, schedule(ref)),
      runNow: (ref) => ({ ...schedule(ref), facts: (id) => ({ id }) }),
      remove: (ref) => ({ ...schedule(ref), facts: ({ cancelled }) => ({ cancelled }) }),
    },
    nodes: {
      update: (idOrName, changes) => ({
        target: idOrName,
        async look() {
          const nodes = (await admin.nodes.list()).filter(({ state }) => state !== 'dead');
          const node = nodes.find(({ id }) => id === idOrName) ?? named(nodes, idOrName);
          return sightOf(node, ['concurrency', 'overridden']);
        },
        sets: () => toLimitChange(changes).set,
        // A node that is down has no report.
        facts: ([node]) => (node ? { node: node.name } : { after: { concurrency: changes.concurrency } }),
      }),
    },
    singletons: {
      pause: (name) => pausing(true, singleton(name)),
      resume: (name) => pausing(false, singleton(name)),
      runNow: (name) => singleton(name, 'runRequested'),
      remove: (name) => singleton(name),
    },
    tokens: { create: (options) => token(options?.name), revoke: token },
    blobs: {
      // Its filename and metadata are data.
      put: () => ({ target: 'blob', targetOf: (id) => id }),
      delete: (id) => ({
        target: id,
        look: async () => sightOf(await admin.blobs.info(id), ['size']),
        wasMade: (existed) => existed,
      }),
    },
    encryption: {
      disable: () => ({ target: admin.namespace, look: async () => ({ state: { encrypted: await isEncrypted() } }) }),
    },
    upgrade: () => ({
      target: admin.namespace,
      facts: ({ from, to }) => ({ before: { format: from }, after: { format: to } }),
    }),
  };
}

function pausing(paused: boolean, change: Change<unknown>): Change<unknown> {
  return { ...change, sets: () => ({ paused }) };
}

function limiting(changes: KeyChanges, change: Change<unknown>): Change<unknown> {
  return { ...change, sets: () => toLimitChange(changes).set };
}

const isRefusal = (error: unknown) => hasCode(error, 'INVALID_ARGUMENT', 'NOT_FOUND', 'CONFLICT');

export function taskChange(admin: Admin, id: string): Change<unknown> {
  return {
    target: id,
    async look() {
      const task = await admin.tasks.get(id);
      return task && { target: task.id, queue: task.queue, state: { task: task.task, state: task.state } };
    },
  };
}

function contents(admin: Admin, name: string): Change<unknown> {
  return {
    target: name,
    queue: name,
    async look() {
      const counts = (await admin.queues.get(name))?.counts;
      return counts && { state: { tasks: Object.values(counts).reduce((total, count) => total + count) } };
    },
  };
}

type Fields<Get extends (...args: never[]) => unknown> = (keyof NonNullable<Awaited<ReturnType<Get>>>)[];

/** A limit that is not set is `null`, which JSON keeps. */
function sightOf<Report extends object>(report: Report, fields: (keyof Report)[]): Sight;
function sightOf<Report extends object>(report: Report | undefined, fields: (keyof Report)[]): Sight | undefined;
function sightOf<Report extends object>(report: Report | undefined, fields: (keyof Report)[]): Sight | undefined {
  return report && { state: Object.fromEntries(fields.map((field) => [field, report[field] ?? null])) };
}

function named<Item extends { name: string }>(items: Item[], name: string): Item | undefined {
  return items.find((item) => item.name === name);
}

function given<const Name extends string>(options: unknown, names: Name[]): Name[] {
  return names.filter((name) => typeof options === 'object' && options !== null && name in options);
}
