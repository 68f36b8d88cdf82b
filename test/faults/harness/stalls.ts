import type { Redis } from 'ioredis';
import type { Fault } from './excuses.js';
import { now } from './ledger.js';

/**
 * A busy machine makes faults of its own: this process, which carries the links, or a `server` that waits for its disk,
 * can stand still for most of a lease. What follows from that is not Drover's doing.
 */
export function watchForStalls(lease: number, server: Redis | undefined) {
  const found: Fault[] = [];
  let last = now();
  function beat() {
    const [from, to] = [last, now()];
    if (to - from > lease / 2) found.push({ name: 'stall', from, to, harms: [{ takesLeases: 'all' }] });
    last = to;
  }
  const timer = setInterval(() => void (server ? server.ping().then(beat, () => {}) : beat()), 100);
  return { found, stop: () => clearInterval(timer) };
}
