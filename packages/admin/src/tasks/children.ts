import { checkChoice, checkId, checkInteger, checkOptions, invalid, readChildPage, sinkOf } from '@drover/core';
import type { ChildOutcome, Producer } from '@drover/core';
import { FINAL_STATES, type ChildrenQuery, type Page } from '../api/tasks.js';

/** A cursor is the next index. */
export async function listChildren(
  producer: Producer,
  id: string,
  query: ChildrenQuery = {},
): Promise<Page<ChildOutcome>> {
  checkOptions(query, ['state', 'cursor', 'limit'], 'the query of tasks.children');
  const { state = [...FINAL_STATES], cursor = '0', limit = 50 } = query;
  const states = [state].flat().map((each) => checkChoice(each, FINAL_STATES, 'state'));
  if (states.length === 0) throw invalid('state', 'at least one state', state);
  if (typeof cursor !== 'string' || !/^\d{1,9}$/.test(cursor)) {
    throw invalid('cursor', 'one that an earlier call returned', cursor);
  }
  const request = { from: Number(cursor), limit: checkInteger(limit, 'limit', 1, 1000), states, toShow: true };
  const { children, next } = await readChildPage(sinkOf(producer), checkId(id), request);
  return { items: children, cursor: next?.toString() };
}
