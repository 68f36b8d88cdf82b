import {
  checkBoolean,
  checkChoice,
  checkInteger,
  checkKey,
  checkName,
  checkOptions,
  invalid,
  isDate,
} from '@drover/core';
import { ownProperty, parseId, TASK_STATES, toEpochMillis, type TaskState } from '@drover/core';
import { isChildOfFanOut, listNodes, locateFanOut, readBooks, type Engine, type StoredQueue } from '@drover/engine';
import type { RowError, RowInput, TaskRow, WalkScope } from '@drover/engine/admin';
import { ScheduleStore } from '@drover/engine/schedules';
import { isShortId } from '../api/short-ids.js';
import { FILTER_OPTIONS, type TaskFilter } from '../api/tasks.js';
import { errorsWithin, isInGroup } from '../failures/groups.js';
import { selectQueues } from '../queues/lookup.js';
import { wholeId } from './short-ids.js';

const MAX_INPUT_FIELDS = 20;
export const MAX_PREVIEWED_INPUT = 32 * 1024;

/** Undefined if it depends on data that cannot be opened. */
type Verdict = boolean | undefined;

/** A checked filter: where to look, and what a task that is found there must pass. */
export interface Search {
  queues: StoredQueue[];
  states: TaskState[];
  since?: number;
  until?: number;
  needsInput: boolean;
  needs?: Pick<WalkScope, 'meta' | 'pastErrors'>;
  needsAttention?: boolean;
  tests: ((row: TaskRow) => Verdict)[];
}

export function matches({ tests }: Search, row: TaskRow): Verdict {
  let verdict: Verdict = true;
  for (const test of tests) {
    const passes = test(row);
    if (passes === false) return false;
    verdict &&= passes;
  }
  return verdict;
}

export function toScope(
  { queues, states, since, until, needsInput, needs }: Search,
  { preview = false } = {},
): WalkScope {
  const maxInput = needsInput ? Number.MAX_SAFE_INTEGER : preview ? MAX_PREVIEWED_INPUT : 0;
  return { shards: queues.flatMap(({ shards }) => shards), states, since, until, maxInput, ...needs };
}

export async function toSearch(engine: Engine, filter: TaskFilter): Promise<Search> {
  checkOptions(filter, FILTER_OPTIONS, 'the filter');
  const given = <Value>(name: keyof TaskFilter, check: (value: unknown, argument: string) => Value) =>
    filter[name] === undefined ? undefined : check(filter[name], name);
  const [since, until] = [given('since', toEpochMillis), given('until', toEpochMillis)];
  // The id of an encrypted group lists fingerprints, and so may be longer than a name.
  const [task, failure] = [given('task', checkName), given('failure', checkKey)];
  const [key, error] = [given('key', checkKey), given('error', checkKey)?.toLowerCase()];
  const parent = filter.parent === undefined ? undefined : await wholeId(engine, checkKey(filter.parent, 'parent'));
  const schedule = given('schedule', checkKey);
  const pastError = given('pastError', checkKey)?.toLowerCase();
  const node = given('node', checkKey);
  const version = given('version', (value, name) => checkInteger(value, name, 0));
  const needsAttention = given('needsAttention', checkBoolean);
  const fields = given('input', toFields) ?? [];
  const metaFields = given('meta', toFields) ?? [];
  const nodes = node === undefined ? undefined : await nodeIds(engine, node);
  const queues = await selectQueues(
    engine,
    filter.queue ?? (await queueOfFanOut(engine, parent)) ?? (await queueOfSchedule(engine, schedule)),
  );
  const schedules = schedule === undefined ? undefined : await scheduleIds(engine, queues, schedule);

  const tests: Search['tests'] = [];
  if (task !== undefined) tests.push((row) => row.task === task);
  if (parent !== undefined) tests.push((row) => isChildOf(row, parent));
  if (schedules) tests.push(({ seriesId }) => schedules.some((start) => seriesId?.startsWith(start)));
  if (version !== undefined) tests.push((row) => row.version === version);
  if (key !== undefined) tests.push((row) => row.key === key);
  if (nodes) tests.push((row) => row.node !== undefined && nodes.includes(row.node));
  if (since !== undefined) tests.push((row) => timeOf(row) >= since);
  if (until !== undefined) tests.push((row) => timeOf(row) < until);
  if (needsAttention !== undefined) tests.push((row) => row.needsAttention === needsAttention);
  if (failure !== undefined) tests.push((row) => isInGroup(row, failure));
  if (error !== undefined) tests.push((row) => mentions(row, error));
  if (pastError !== undefined) tests.push((row) => anyMentions(row.pastErrors(), pastError));
  if (metaFields.length > 0) tests.push((row) => hasFields(row.meta(), metaFields));
  if (fields.length > 0) tests.push((row) => hasFields(row.input(), fields));

  // A task that is still retrying may have a group's error, but was not counted in it.
  const states = given('state', toStates) ?? (failure === undefined ? [...TASK_STATES] : ['failed']);
  return {
    queues,
    states,
    since,
    until,
    needsInput: fields.length > 0,
    needs: { meta: metaFields.length > 0, pastErrors: pastError !== undefined },
    needsAttention,
    tests,
  };
}

function isChildOf({ id, parentId }: TaskRow, parent: string): boolean {
  return parentId === parent || parentId === parent.toLowerCase() || isChildOfFanOut(id, parent.toLowerCase());
}

/** A fan-out's children are all in its own queue. A workflow's calls may be in any. */
async function queueOfFanOut(engine: Engine, id: string | undefined): Promise<string | undefined> {
  const place = id === undefined ? undefined : await locateFanOut(engine, id.toLowerCase());
  return place && (await readBooks(engine, place)) && place.queue.name;
}

const isScheduleId = (text: string) => parseId(text.toLowerCase())?.kind === 'series';

async function queueOfSchedule(engine: Engine, idOrName: string | undefined): Promise<string | undefined> {
  if (idOrName === undefined || !isScheduleId(idOrName)) return undefined;
  return (await engine.queues.locate(idOrName.toLowerCase()))?.shard.queue;
}

/** Several queues may each have a schedule of one name. A short id stays short: its schedule may have been removed. */
async function scheduleIds(engine: Engine, queues: StoredQueue[], idOrName: string) {
  if (isScheduleId(idOrName)) return [idOrName.toLowerCase()];
  const store = new ScheduleStore(engine);
  const named = (await Promise.all(queues.map(({ name }) => store.idOf(name, idOrName)))).filter(
    (id) => id !== undefined,
  );
  return named.length === 0 && isShortId(idOrName) ? [idOrName.toLowerCase()] : named;
}

async function nodeIds(engine: Engine, idOrName: string): Promise<string[]> {
  const named = (await listNodes(engine)).filter(({ name }) => name === idOrName);
  return [idOrName, ...named.map(({ id }) => id)];
}

function anyMentions(errors: RowError[], lowerCaseText: string): Verdict {
  const verdicts = errors.map((error) => mentions(error, lowerCaseText));
  return verdicts.includes(true) || (verdicts.includes(undefined) ? undefined : false);
}

function mentions({ error, unopenedError }: RowError, lowerCaseText: string): Verdict {
  // The word that stands for a message is no part of it.
  const isFound = (error ? errorsWithin(error) : []).some(({ name, message, code = '' }) =>
    `${name}: ${unopenedError ? '' : message}\n${code}`.toLowerCase().includes(lowerCaseText),
  );
  return isFound || (unopenedError ? undefined : false);
}

function timeOf(row: TaskRow): number {
  return (row.finishedAt ?? row.enqueuedAt).getTime();
}

function toStates(value: unknown): TaskState[] {
  const states = [value].flat().map((state) => checkChoice(state, TASK_STATES, 'state'));
  if (states.length === 0) throw invalid('state', 'at least one state', value);
  return TASK_STATES.filter((state) => states.includes(state));
}

type Field = [path: string[], text: string];

function toFields(input: unknown, argument: string): Field[] {
  const entries = typeof input === 'object' && input !== null && !Array.isArray(input) && Object.entries(input);
  if (!entries || entries.length > MAX_INPUT_FIELDS) {
    throw invalid(argument, `an object of up to ${MAX_INPUT_FIELDS} fields, such as { 'user.id': 7 }`, input);
  }
  return entries.map(([path, value]) => {
    const text = textOf(value);
    if (text === undefined) throw invalid(`${argument}.${path}`, 'text, a number, a boolean or null', value);
    return [path.split('.'), text];
  });
}

function hasFields({ value, unopened }: RowInput, fields: Field[]): Verdict {
  if (unopened) return undefined;
  return fields.every(([path, text]) => hasAt(value, path, text));
}

/** A field's own name may have dots, as `user.id` often has in `meta`. */
function hasAt(value: unknown, path: string[], text: string): boolean {
  if (path.length === 0) return textOf(value) === text;
  return path.some((_, last) => {
    const child = ownProperty(value, path.slice(0, last + 1).join('.'));
    return child !== undefined && hasAt(child, path.slice(last + 1), text);
  });
}

function textOf(value: unknown): string | undefined {
  if (isDate(value)) return value.toJSON();
  if (typeof value === 'string') return value;
  const isScalar =
    value === null || typeof value === 'number' || typeof value === 'boolean' || typeof value === 'bigint';
  return isScalar ? String(value) : undefined;
}
