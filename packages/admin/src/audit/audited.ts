import { hostname, userInfo } from 'node:os';
import type { AnyTask, RunOptions } from '@drover/core';
import type { Engine } from '@drover/engine';
import type { AuditSection } from '@drover/engine/admin';
import type { Admin } from '../api/admin.js';
import { recordBulk } from './bulk.js';
import { changesOf } from './changes.js';
import type { AuditLog } from './log.js';
import { EnqueueTally, sendingsOf } from './producer.js';
import { Recorder, type Change } from './recorder.js';

/** Who uses an admin, and from where. */
export interface Acting {
  actor: string;
  /** `application` is a caller of the server with the role producer. */
  via: 'program' | 'command' | 'server' | 'application';
  /** Told, besides the logger, when a change was made and could not be recorded. */
  onUnrecorded?: (error: unknown) => void;
}

export interface ActingAdmin extends Admin {
  /** For a fan-out that is written through the producer's sink, where no wrapper sees it. */
  recordFanOut: (task: AnyTask | string, options: RunOptions, write: () => Promise<string>) => Promise<string>;
}

type Method = (...args: unknown[]) => Promise<unknown>;
type Describe = (...args: unknown[]) => Change<unknown>;

const SINGLE_ENQUEUES = ['producer.enqueue', 'producer.enqueueIn', 'producer.enqueueAt'];
const FREQUENT = [...SINGLE_ENQUEUES, 'producer.enqueueMany', 'producer.fanOut', 'blobs.put'];
const OF_ONE_TASK_OR_BLOB = /^(?:tasks|blobs)\./;

/** Where an action is kept, if at all. What an application may do all day stays apart from what operators do. */
function sectionOf(action: string, via: Acting['via']): AuditSection | undefined {
  const isFrequent = FREQUENT.includes(action);
  if (via === 'application') return isFrequent || action === 'producer.signal' ? undefined : 'traffic';
  if (via !== 'command' && (isFrequent || action === 'producer.enqueueEvery')) return 'traffic';
  if (isFrequent || action.startsWith('producer.')) return 'sent';
  return OF_ONE_TASK_OR_BLOB.test(action) ? 'tasks' : 'changes';
}

/** The same admin, with each change recorded under one actor. */
export function audited(
  admin: Admin,
  engine: Engine,
  log: AuditLog,
  { actor, via, onUnrecorded }: Acting,
): ActingAdmin {
  const tally = new EnqueueTally();

  const recorderOf = (action: string, section: AuditSection) =>
    new Recorder(log, { actor, action, section }, (error) => {
      engine.logger.warn({ err: error, actor, action }, 'a change is missing from the audit log');
      onUnrecorded?.(error);
    });

  function record(action: string, method: Method, describe: Describe): Method {
    const section = sectionOf(action, via);
    if (!section) return method;
    if (via !== 'command' || !SINGLE_ENQUEUES.includes(action)) {
      return async (...args) => recorderOf(action, section).around(() => method(...args), describe(...args));
    }
    const recorder = recorderOf(action, section);
    return async (...args) => {
      const id = (await method(...args)) as string;
      await tally.add(recorder, id, () => describe(...args));
      return id;
    };
  }

  function recordAll<Part extends object>(part: Part, describers: object, path = ''): Part {
    const recorded = Object.entries(describers).map(([name, describe]: [string, Describe | object]) => {
      const member = part[name as keyof Part];
      return typeof describe === 'function'
        ? [name, record(path + name, (member as Method).bind(part), describe as Describe)]
        : [name, recordAll(member as object, describe, `${name}.`)];
    });
    return { ...part, ...(Object.fromEntries(recorded) as Partial<Part>) };
  }

  const isEncrypted = () => engine.record.ask({}).then(() => engine.record.isEncrypted);
  // A program's producer is a producer like any other.
  const sendings = via === 'program' ? {} : { producer: sendingsOf(admin) };
  const recorded = recordAll(admin, { ...changesOf(admin, isEncrypted), ...sendings });
  recorded.tasks.bulk = (...args) =>
    recordBulk(recorderOf('tasks.bulk', 'changes'), (...passed) => admin.tasks.bulk(...passed), ...args);
  return {
    ...recorded,
    recordFanOut: (task, options, write) =>
      recorderOf('producer.fanOut', 'sent').around(write, sendingsOf(admin).fanOut(task, undefined, options)),
    close: () => tally.finish().then(() => admin.close()),
  };
}

export function userAndHost(): string {
  try {
    return `${userInfo().username}@${hostname()}`;
  } catch {
    // A container may run under a user id that has no name.
    return `${process.getuid?.() ?? 'unknown'}@${hostname()}`;
  }
}
