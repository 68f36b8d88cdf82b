import { DroverError } from '@drover/core';
import { ConnectionLost, isReply } from '@drover/redis';
import type { Redis } from 'ioredis';
import { SHARED } from '../layout/constants.js';

const LOWEST_LIMIT = 1024 * 1024;
const USUAL_LIMIT = 512 * 1024 * 1024;
/**
 * Redis, or a proxy before it, can also close the connection without a word. So after a few losses in a row, every other
 * try is preceded by as many bytes in small calls. If those always get through and the call never does, its size is the cause.
 */
const LOSSES = { suspect: 3, sure: 10 };
const PIECE_BYTES = LOWEST_LIMIT / 2;
/** The first of the sizes in ARGV that Redis takes. GETBIT refuses an offset past proto-max-bulk-len, and needs no CONFIG. */
const FIRST_TAKEN = `#!lua flags=no-writes
for _, bytes in ipairs(ARGV) do
  local offset = string.format('%d', (bytes - 1) * 8)
  local bit = redis.acl_check_cmd('GETBIT', KEYS[1], offset) and redis.pcall('GETBIT', KEYS[1], offset)
  if type(bit) ~= 'table' or not string.find(bit.err, 'bit offset') then return tonumber(bytes) end
end
return 0`;

/** By server: a size that it is known to take, and the end of the line of large calls that go one at a time. */
const servers = new WeakMap<Redis, { takes: number; line?: Promise<unknown> }>();
const losses = new WeakMap<object, number>();

/** No less than plain data takes in a call. */
export function bytesIn(value: unknown): number {
  // A short text is not worth measuring.
  if (typeof value === 'string') return 5 + (value.length < 200 ? 3 * value.length : Buffer.byteLength(value));
  if (typeof value !== 'object' || value === null) return 9;
  let bytes = 5;
  if (Array.isArray(value)) for (const item of value) bytes += bytesIn(item);
  else for (const key in value) bytes += key.length + 2 + bytesIn((value as Record<string, unknown>)[key]);
  return bytes;
}

/** How many of the first `most` items fit in one call. At least one does. */
export function countThatFit<Item>(items: readonly Item[], most: number, sizeOf: (item: Item) => number): number {
  const end = Math.min(most, items.length);
  if (end <= 1) return end;
  let bytes = 0;
  for (let index = 0; index < end; index++) {
    bytes += sizeOf(items[index] as Item);
    if (bytes > SHARED.MAX_CALL_BYTES) return Math.max(1, index);
  }
  return end;
}

export function isLarge(bytes: number): boolean {
  return bytes >= LOWEST_LIMIT;
}

/**
 * Sends a large call, or rejects with `TOO_LARGE` if Redis can never take it. Redis itself would only drop the connection.
 * `args` must be the same object at each try, and `absentKey` a key of this server that does not exist.
 */
export async function sendLarge<Reply>(
  server: Redis,
  { args, bytes, absentKey }: { args: object; bytes: number; absentKey: string },
  send: () => Promise<Reply>,
): Promise<Reply> {
  const known = servers.get(server) ?? { takes: 0 };
  servers.set(server, known);
  if (bytes > known.takes) {
    const taken = Number(await server.eval(FIRST_TAKEN, 1, absentKey, Math.max(bytes, USUAL_LIMIT), bytes));
    if (taken === 0) throw tooLarge(bytes, "is past Redis's proto-max-bulk-len. Raise that");
    known.takes = taken;
  }
  const lost = losses.get(args) ?? 0;
  if (lost >= LOSSES.sure) {
    const remedy = "Raise Redis's client-query-buffer-limit, or its host's limit on a request";
    throw tooLarge(bytes, `lost its connection ${lost} times, while smaller ones got through. ${remedy}`);
  }

  async function attempt(): Promise<Reply> {
    if (server.status !== 'ready') throw new ConnectionLost('The connection was lost before its turn');
    // Any end but the loss of this very call starts the count again.
    losses.delete(args);
    if (lost >= LOSSES.suspect && lost % 2 === 1) await sendInPieces(server, absentKey, bytes);
    try {
      return await send();
    } catch (error) {
      known.takes = 0;
      if (!isReply(error)) losses.set(args, lost + 1);
      if (!isReply(error) || !/Protocol error/.test(error.message)) throw error;
      throw tooLarge(bytes, `was refused by Redis (${error.message}). Raise its proto-max-bulk-len`);
    }
  }
  if (lost === 0 && !known.line) return attempt();
  // A call that ends its connection takes its neighbours with it, so after a loss each goes alone.
  const reply = known.line?.then(attempt) ?? attempt();
  const line: Promise<unknown> = reply.catch(() => {}).then(() => known.line === line && delete known.line);
  known.line = line;
  return reply;
}

/** The script counts as a write, so that a replica turns it down as it would the call. */
async function sendInPieces(server: Redis, absentKey: string, bytes: number): Promise<void> {
  const piece = Buffer.alloc(PIECE_BYTES);
  for (let sent = 0; sent < bytes; sent += PIECE_BYTES) {
    await server.eval('#!lua flags=allow-oom\nreturn 1', 1, absentKey, piece);
  }
}

function tooLarge(bytes: number, why: string): DroverError {
  return new DroverError(
    'TOO_LARGE',
    `A request of ${bytes.toLocaleString('en')} bytes ${why}, or put the data in a blob.`,
  );
}
