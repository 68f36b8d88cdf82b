import { describeUnsearched, type Page } from '@drover/admin/api';
import type { Command, Option } from 'commander';
import { flag, integer } from '../flags.js';
import { addAdminCommand, type CommandSpec, type Invocation } from '../invocation.js';
import { remark } from '../terminal/output.js';
import { printable } from '../terminal/text.js';

export interface PageFlags {
  limit?: number;
  cursor?: string;
}

const DEFAULT_LIMIT = 50;
const MAX_LIMIT = 100_000;
const MAX_PAGE = 1000;

export const yesFlag = (): Option => flag('-y, --yes', 'do not ask first; a script is never asked');

export const pageOptions = (): Option[] => [
  flag('--limit <n>', `how many to list; ${DEFAULT_LIMIT} by default`, integer(1, MAX_LIMIT)),
  flag('--cursor <cursor>', 'go on from where a listing stopped'),
];

/** Follows cursors until it has `--limit` items, since a page of a search may be short or even empty, and prints them. */
export async function printPages<Item>(
  { flags, print }: Invocation<PageFlags>,
  fetchPage: (position: { limit: number; cursor?: string }) => Promise<Page<Item> & { unsearched?: number }>,
  format: (items: Item[]) => string,
): Promise<void> {
  const { limit = DEFAULT_LIMIT } = flags;
  const items: Item[] = [];
  let { cursor } = flags;
  let unsearched = 0;
  do {
    const page = await fetchPage({ limit: Math.min(MAX_PAGE, limit - items.length), ...(cursor && { cursor }) });
    items.push(...page.items);
    cursor = page.cursor;
    unsearched += page.unsearched ?? 0;
  } while (cursor !== undefined && items.length < limit);
  await print({ items, cursor, unsearched: unsearched || undefined }, format(items));
  if (unsearched > 0 && !flags.json) remark(describeUnsearched(unsearched));
  if (cursor !== undefined && !flags.json) remark(`There may be more: add --cursor '${cursor}', or raise --limit.`);
}

/** `change` may resolve with what still keeps the thing from running, in sentences. */
export function addPauseAndResume<Flags>(
  noun: Command,
  about: (verb: string, summary: string) => CommandSpec,
  pauseSummary: string,
  change: (invocation: Invocation<Flags>, verb: 'pause' | 'resume', name: string) => Promise<string[] | void>,
): void {
  for (const [verb, summary, done] of [
    ['pause', pauseSummary, 'Paused'],
    ['resume', `resume a paused ${noun.name()}`, 'Resumed'],
  ] as const) {
    addAdminCommand(noun, about(verb, summary), async (invocation: Invocation<Flags>, name: string) => {
      const obstacles = (await change(invocation, verb, name)) ?? [];
      const outcome = { name, paused: verb === 'pause', ...(obstacles.length > 0 && { obstacles }) };
      await invocation.print(outcome, printable([`${done} the ${noun.name()} ${name}.`, ...obstacles].join(' ')));
    });
  }
}
