import { addAt, type Counts } from './counts.js';

/** Adds the counts that lua/cell.lua has packed. That file describes the code. */
export function addCell(counts: Counts, cell: Uint8Array): void {
  const end = cell.length * 8;
  let at = 0;
  const nextBit = () => ((cell[at >> 3] ?? 0) >> (7 - (at++ & 7))) & 1;
  const take = (order: number): number | undefined => {
    let width = order;
    for (; nextBit() === 0; width++) if (at >= end) return undefined;
    let code = 1;
    for (; width > 0; width--) code = code * 2 + nextBit();
    return code - (1 << order);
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
