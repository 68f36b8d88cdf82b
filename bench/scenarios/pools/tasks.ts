import { defineQueue, defineTask } from 'drovermq';
import type { Payload } from '../../harness.js';

const queue = defineQueue({ name: 'bench', keep: false });

export const noop = defineTask({ name: 'noop', queue, run: (_: Payload) => {} });

/** A fixed amount of arithmetic, of some tens of milliseconds. */
export const compute = defineTask({
  name: 'compute',
  queue,
  run({ index }: Payload) {
    let state = index + 1;
    for (let round = 0; round < 20_000_000; round++) state = Math.imul(state ^ (state >>> 15), 0x2c1b3c6d) + round;
    return state;
  },
});
