import { shapeOf } from './placeholders.js';
import { isSystemCode } from './system-codes.js';

// One message does not show whether a word is a name ("No user ada") or a reason ("Declined: fraud"). Many messages do:
// a name differs from task to task, and there are few reasons. Patterns that differ only in a name become one group.

const MANY = 20;
const MAX_LENGTH = 600;
const MAX_PLACE = 40;

/** A word, or a name of several words. The first word of a message has its capital for another reason. */
const PIECE = /(?<!^[^:]*: )(?:[\p{Lu}<][^\s:]* )*[\p{Lu}<][^\s:]*(?!\S)|\S+/gu;
const PUNCTUATED = /^(["'(]*)(.*?)(["').,:;]*)$/;
const PLAIN_WORD = /^\p{L}\p{Ll}*$/u;
/** A number that is left in a pattern was taken for a status or a code. */
const NAMES_A_KIND = /^\[|Error|Exception|\d|^[a-z]+(?:_[a-z]+)+$|^[A-Z]+(?:_[A-Z]+)+$/;

/** How many tasks have each value of a piece. */
type Values = Map<string, number>;

const sum = (values: Values) => [...values.values()].reduce((a, b) => a + b, 0);
const namesAKind = (value: string) => NAMES_A_KIND.test(value) || isSystemCode(value);

/** Only pieces of one sort are taken together, so that "timeout" is not lost among the names of files. */
const SORTS = {
  // Where most numbers are no status, the others only look like one.
  n: {
    has: (value: string) => /^(?:<>|[3-5]\d\d)$/.test(value),
    varies: (values: Values) => values.size > 1 && (values.get('<n>') ?? 0) * 2 > sum(values),
  },
  word: {
    has: (value: string) => PLAIN_WORD.test(value) && !namesAKind(value),
    varies: (values: Values) => values.size >= MANY && values.size * 20 >= sum(values),
  },
  value: {
    has: (value: string) => !PLAIN_WORD.test(value) && !namesAKind(value),
    varies: (values: Values) => values.size >= MANY,
  },
};

type Sort = keyof typeof SORTS;

/** Where the patterns of one group differ, as in `word3`. */
type Gap = `${Sort}${number}`;

export interface Family<Member> {
  gap: Gap;
  pattern: string;
  members: Member[];
}

type Candidate<Member> = Family<Member> & { values: Values };

/** The pattern with a placeholder in that gap, if its piece there is of the gap's sort. */
export function withGap(pattern: string, gap: string): string | undefined {
  const [, sort, place] = /^(n|word|value)(\d+)$/.exec(gap) ?? [];
  return sort && open(piecesOf(pattern), sort as Sort, Number(place))?.pattern;
}

/**
 * Finds the patterns that differ only in a piece that varies from task to task. Those of different `scope` stay apart.
 * None that fits a family is in another, so a family's pattern matches exactly its members.
 */
export function findFamilies<Member extends { pattern: string; count: number }>(
  all: Member[],
  scope: (member: Member) => string,
): Family<Member>[] {
  const families: Family<Member>[] = [];
  const taken = new Set<Member>();
  let left = all.map((member) => ({ member, pieces: piecesOf(member.pattern), start: scope(member) }));
  for (let place = 1; place < MAX_PLACE; place++) {
    for (const one of left) one.start += shapeOf(one.pieces[place - 1] ?? '');
    left = withSharedStart(left.filter(({ pieces }) => pieces.length > place));
    for (const sort of Object.keys(SORTS) as Sort[]) {
      const candidates = new Map<string, Candidate<Member>>();
      for (const { member, pieces, start } of left) {
        const opened = open(pieces, sort, place);
        if (!opened) continue;
        const { pattern, value } = opened;
        const key = start + shapeOf(pattern);
        const family: Candidate<Member> = candidates.get(key) ?? {
          gap: `${sort}${place}`,
          pattern,
          members: [],
          values: new Map(),
        };
        family.members.push(member);
        family.values.set(value, (family.values.get(value) ?? 0) + member.count);
        candidates.set(key, family);
      }
      for (const family of candidates.values()) {
        if (!SORTS[sort].varies(family.values) || family.members.some((member) => taken.has(member))) continue;
        for (const member of family.members) taken.add(member);
        families.push(family);
      }
    }
  }
  return families;
}

/** A pattern whose start no other shares can be in no family, so it need not be looked at again. */
function withSharedStart<Item extends { start: string }>(items: Item[]): Item[] {
  const counts = new Map<string, number>();
  for (const { start } of items) counts.set(start, (counts.get(start) ?? 0) + 1);
  return items.filter(({ start }) => counts.get(start) !== 1);
}

function piecesOf(pattern: string): string[] {
  return pattern.length > MAX_LENGTH ? [] : (pattern.match(PIECE) ?? []);
}

function open(pieces: string[], sort: Sort, place: number) {
  const [, before, value, after] = PUNCTUATED.exec(pieces[place] ?? '') ?? [];
  if (!value || !SORTS[sort].has(shapeOf(value))) return undefined;
  return { value, pattern: pieces.with(place, `${before}<${sort === 'n' ? 'n' : 'value'}>${after}`).join(' ') };
}
