import type { Page } from '@drover/admin/api';

export const PAGE_SIZE = 50;
/** Each request does bounded work, and may find nothing. After this many the operator decides whether to go on. */
const MOST_REQUESTS = 20;

type Searched<Item> = Page<Item> & { unsearched?: number };

export async function fillPage<Item extends { id: string }>(
  request: (paging: { cursor?: string; limit: number }) => Promise<Searched<Item>>,
  cursor: string | undefined,
): Promise<Searched<Item>> {
  // By id, since a task that changes state between two requests is met twice.
  const found = new Map<string, Item>();
  let unsearched = 0;
  for (let requests = 0; requests < MOST_REQUESTS; requests++) {
    const page = await request({ cursor, limit: PAGE_SIZE - found.size });
    for (const item of page.items) found.set(item.id, item);
    cursor = page.cursor;
    unsearched += page.unsearched ?? 0;
    if (!cursor || found.size >= PAGE_SIZE) break;
  }
  return { items: [...found.values()], cursor, unsearched };
}
