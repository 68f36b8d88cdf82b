import { checkKey, DroverError, type IdKind } from '@drover/core';
import type { Engine } from '@drover/engine';
import { findIdsByStart } from '@drover/engine/admin';
import { isShortId } from '../api/short-ids.js';

const MAX_EXAMINED = 2_000_000;
const MAX_NAMED = 5;

/** The whole id of the one task or schedule that has this short id. Any other id, and one that none has, stays as it is. */
export async function wholeId(engine: Engine, id: string, kind: IdKind = 'task'): Promise<string> {
  if (!isShortId(id)) return id;
  const shards = (await engine.queues.list()).flatMap((queue) => queue.shards);
  const { ids, isCut } = await findIdsByStart(engine, shards, kind, id.toLowerCase(), MAX_EXAMINED);
  const named = ids.slice(0, MAX_NAMED).join(', ') + (ids.length > MAX_NAMED ? ' and more' : '');
  if (ids.length > 1) {
    throw new DroverError('INVALID_ARGUMENT', `The short id ${id} is ambiguous: ${named}. Give more of the id.`);
  }
  if (isCut) {
    const problem = `A short id is looked for among ${MAX_EXAMINED.toLocaleString('en')} ids at most, and there are more.`;
    throw new DroverError('INVALID_ARGUMENT', `${problem} Give the whole id${named && `, which may be ${named}`}.`);
  }
  return ids[0] ?? id;
}

/** As `wholeId`, but a short id that no task has is an error. */
export async function resolveId(engine: Engine, id: string): Promise<string> {
  const whole = await wholeId(engine, checkKey(id, 'id'));
  if (!isShortId(whole)) return whole;
  throw new DroverError('NOT_FOUND', `There is no task ${id}. Retention may have removed it.`);
}
