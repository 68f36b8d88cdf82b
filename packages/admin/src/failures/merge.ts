import { isGroupByCode, type FailureGroup, type FailureReport } from '../api/tasks.js';
import { shapeOf } from './placeholders.js';
import { withGap } from './varying-part.js';

export const MAX_EXAMPLES = 5;

export type Scope = Pick<FailureGroup, 'queue' | 'task'> & { needsAttention?: boolean };

/** Its times may have come through JSON. */
type Group = Omit<FailureGroup, 'firstAt' | 'lastAt'> & Record<'firstAt' | 'lastAt', Date | string>;
type Report<Item> = Omit<FailureReport, 'groups'> & { groups: Item[] };

export const scopeOf = ({ queue, task, needsAttention = false }: Scope) =>
  JSON.stringify([queue, task, needsAttention]);

/** Follows the cursor until `most` tasks have been grouped, `step` at a time, and merges the reports. */
export async function gatherFailures<Item extends Group>(
  fetchReport: (position: { sample: number; cursor?: string }) => Promise<Report<Item>>,
  { most, step, cursor }: { most: number; step: number; cursor?: string },
): Promise<Report<Item>> {
  const groups = new Map<string, Item>();
  for (let sampled = 0; ;) {
    const report = await fetchReport({ sample: Math.min(step, most - sampled), cursor });
    for (const group of report.groups) add(groups, group.id, group);
    sampled += report.sampled;
    cursor = report.cursor;
    if (cursor === undefined || sampled >= most) {
      return { ...report, groups: inFamilies([...groups.values()]), sampled };
    }
  }
}

/** It has the id and the pattern of `one`. */
export function joinGroups<Item extends Group>(one: Item, other: Item): Item {
  const [later, earlier] = other.lastAt > one.lastAt ? [other, one] : [one, other];
  return {
    ...one,
    ...(other.workflow && { workflow: true }),
    error: later.error,
    count: one.count + other.count,
    firstAt: other.firstAt < one.firstAt ? other.firstAt : one.firstAt,
    lastAt: later.lastAt,
    taskIds: [...later.taskIds, ...earlier.taskIds].slice(0, MAX_EXAMPLES),
  };
}

function add<Item extends Group>(groups: Map<string, Item>, id: string, group: Item): void {
  const known = groups.get(id);
  groups.set(id, known ? joinGroups(known, group) : group);
}

const gapOf = ({ id }: Group) => (isGroupByCode(id) ? undefined : id.split('-')[1]);

/** One report may have had too few of a family's patterns to see that they are one. Returns the largest first. */
function inFamilies<Item extends Group>(all: Item[]): Item[] {
  const keyOf = (group: Group, gap: string, pattern = '') => scopeOf(group) + gap + shapeOf(pattern);
  const families = all.filter(gapOf);
  const gaps = [...new Set(families.flatMap((family) => gapOf(family) ?? []))];
  const groups = new Map(families.map((family) => [keyOf(family, gapOf(family) ?? '', family.pattern), family]));
  for (const group of all.filter((one) => !gapOf(one))) {
    const keys = isGroupByCode(group.id) ? [] : gaps.map((gap) => keyOf(group, gap, withGap(group.pattern, gap)));
    add(groups, keys.find((key) => groups.has(key)) ?? group.id, group);
  }
  return [...groups.values()].sort((a, b) => b.count - a.count);
}
