import type { OutboxClient } from './insert.js';

/** The calls that have been made with one client. */
interface Line {
  prepared?: Promise<void>;
  settled?: Promise<void>;
}

const lines = new WeakMap<OutboxClient, Line>();

/** It keeps no results, so a client that lives long holds none. */
async function afterBoth(first: Promise<void> | undefined, second: Promise<unknown>): Promise<void> {
  await Promise.allSettled([first, second]);
}

/**
 * For calls that overlap, as in `Promise.all`. They insert in the order in which they were made, however long their checks
 * take. One that fails waits for the rest: its caller will roll back, and a later insert would commit by itself.
 */
export async function inTurn<Rows>(
  client: OutboxClient,
  preparing: Promise<Rows>,
  insert: (rows: Rows) => Promise<void>,
): Promise<Rows> {
  const line = lines.get(client) ?? {};
  lines.set(client, line);
  line.prepared = afterBoth(line.prepared, preparing);
  const inserting = line.prepared.then(async () => insert(await preparing));
  line.settled = afterBoth(line.settled, inserting);
  try {
    await inserting;
    return await preparing;
  } catch (error) {
    await line.settled;
    throw error;
  }
}
