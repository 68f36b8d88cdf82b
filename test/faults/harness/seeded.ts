import { createHash } from 'node:crypto';

/** Draws numbers from 0 to 1, the same ones for the same seed. */
export function seeded(seed: string): () => number {
  let draws = 0;
  return () => createHash('sha256').update(`${seed} ${draws++}`).digest().readUInt32BE() / 2 ** 32;
}
