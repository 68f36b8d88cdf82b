import { addAt, type Counts } from './counts.js';

/** Adds the counts that lua/cell.lua has packed. That file describes the code. */
export function addCell(counts: Counts, cell: Uint8Array): void {
  const end = cell.length * 8;
  let at = 0;
  /** The next 25 bits or more, at the top of a word. */
  const peek = () => {
    const byte = at >> 3;
    const word = ((cell[byte] ?? 0) << 24) | ((cell[byte + 1] ?? 0) << 16) | ((cell[byte + 2] ?? 0) << 8);
    return (word | (cell[byte + 3] ?? 0)) << (at & 7);
  };
  const takeLong = (order: number): number | undefined => {
    let width = order;
    for (; peek() >= 0; width++) if (++at >= end) return undefined;
    let code = 0;
    for (; width >= 0; width--, at++) code = code * 2 + (peek() >>> 31);
    return code - 2 ** order;
  };
  const take = (order: number): number | undefined => {
    const word = peek();
    const length = 2 * Math.clz32(word) + order + 1;
    if (length > 25) return takeLong(order);
    at += length;
    return (word >>> (32 - length)) - (1 << order);
  };

  for (let place = 0, count = 0; ; place++) {
    const code = take((bitsOf(count) + 1) >> 1);
    if (code === undefined) return;
    if (count === 0) {
      place += code;
      count = (take(0) ?? 0) + 1;
    } else {
      count += code % 2 === 0 ? code / 2 : -(code + 1) / 2;
    }
    addAt(counts, place, count);
  }
}

function bitsOf(count: number): number {
  return count < 2 ** 32 ? 32 - Math.clz32(count) : 64 - Math.clz32(count / 2 ** 32);
}
