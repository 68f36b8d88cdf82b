import type { Admin, Page } from '@drover/admin';
import type { Command, Option } from 'commander';
import { flag, integer } from '../flags.js';
import { addAdminCommand } from '../invocation.js';
import { remark } from '../terminal/output.js';
import { printable } from '../terminal/text.js';

export interface PageFlags {
  limit?: number;
  cursor?: string;
  json?: boolean;
}

interface Pausable {
  pause(name: string): Promise<void>;
  resume(name: string): Promise<void>;
  /** What still keeps it from running once it is resumed, in sentences. */
  obstacles?(name: string): Promise<string[]>;
}

const DEFAULT_LIMIT = 50;
const MAX_LIMIT = 100_000;
const MAX_PAGE = 1000;

export const yesFlag = (): Option => flag('-y, --yes', 'do not ask first; a script is never asked');

export const pageOptions = (): Option[] => [
  flag('--limit <n>', `how many to list; ${DEFAULT_LIMIT} by default`, integer(1, MAX_LIMIT)),
  flag('--cursor <cursor>', 'go on from where a listing stopped'),
];

/** Follows cursors until it has `limit` items, since a page of a search may be short or even empty. */
export async function collectPages<Item>(
  { limit = DEFAULT_LIMIT, cursor }: PageFlags,
  fetchPage: (position: { limit: number; cursor?: string }) => Promise<Page<Item>>,
): Promise<Page<Item>> {
  const items: Item[] = [];
  do {
    const page = await fetchPage({ limit: Math.min(MAX_PAGE, limit - items.length), ...(cursor && { cursor }) });
    items.push(...page.items);
    cursor = page.cursor;
  } while (cursor !== undefined && items.length < limit);
  return { items, cursor };
}

export function remarkOnMore({ cursor }: Page<unknown>, { json }: PageFlags): void {
  if (cursor !== undefined && !json) remark(`There may be more: add --cursor '${cursor}', or raise --limit.`);
}

export function addPauseAndResume(
  noun: Command,
  example: string,
  pausing: string,
  of: (admin: Admin) => Pausable,
): void {
  for (const [verb, summary, done] of [
    ['pause', pausing, 'Paused'],
    ['resume', `resume a paused ${noun.name()}`, 'Resumed'],
  ] as const) {
    addAdminCommand(
      noun,
      { usage: `${verb} <name>`, summary, examples: [`${noun.name()} ${verb} ${example}`] },
      async ({ admin, print }, name: string) => {
        const target = of(admin);
        await target[verb](name);
        const obstacles = (verb === 'resume' && (await target.obstacles?.(name))) || [];
        const text = [`${done} the ${noun.name()} ${name}.`, ...obstacles].join(' ');
        await print({ name, paused: verb === 'pause', ...(obstacles.length > 0 && { obstacles }) }, printable(text));
      },
    );
  }
}
