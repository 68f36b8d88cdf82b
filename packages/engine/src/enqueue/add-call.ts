import { toStoreArguments, type NewTask } from './new-task.js';

/** A batch as its receipt knows it. */
export type BatchName = [tag: string, batch: string];

/** The `args` of lua/add.lua, which can differ from one try to the next. */
interface Conditions {
  after?: BatchName;
  abandoned?: true;
  noEvents?: true;
  mayEnter?: true;
}

/** The arguments of lua/add.lua, whose contract says what each is. */
export type AddCall = [args: Conditions, ...values: unknown[]];

const PLACE_OF_IS_PLAIN = 5;

/** `settled` is a flat list of BatchNames. */
export function toAddCall(name: BatchName, ids: string[], tasks: { task: NewTask }[], settled: string[]): AddCall {
  const call: AddCall = [{}, name[0], name[1], ids.join(''), String(ids.length), true, settled.length / 2];
  for (const part of settled) call.push(part);
  for (const { task } of tasks) {
    const stored = toStoreArguments(task);
    call.push(stored[0], stored[1], stored[2], stored[3], stored[4]);
    if (stored[4]) call[PLACE_OF_IS_PLAIN] = false;
  }
  return call;
}

/** What does not apply is left out, since Redis pays for each field. */
export function conditionsOf(
  after: BatchName | undefined,
  abandoned: boolean,
  noEvents: boolean,
  mayEnter: boolean,
): Conditions {
  const conditions: Conditions = {};
  if (after) conditions.after = after;
  if (abandoned) conditions.abandoned = true;
  if (noEvents) conditions.noEvents = true;
  if (mayEnter) conditions.mayEnter = true;
  return conditions;
}

/** Asks whether an earlier send of a batch was written, and writes nothing. */
export function toQuestion(name: BatchName): AddCall {
  const call = toAddCall(name, [], [], []);
  call[0] = { abandoned: true };
  return call;
}
