import type { Claim } from '../claim/claim.js';
import type { Engine } from '../engine.js';

/** BullMQ's own code takes long to load, and is needed only for other clients' jobs. */
export const loadStockBridge = () => import('./bridge.js');

/**
 * Does what a stock worker does when it takes a job: if a job scheduler made this one, it adds the next. That must exist
 * before this one ends and, perhaps, is removed. It never rejects.
 */
export function takeAsStockWorker(engine: Engine, claim: Claim): Promise<void> | undefined {
  const { repeats } = claim.extras;
  if (!repeats) return undefined;
  return loadStockBridge()
    .then(({ repeatWithStock }) => repeatWithStock(engine, claim, repeats))
    .catch((err: unknown) =>
      engine.logger.error({ err, id: claim.id }, 'could not add the next job of a BullMQ job scheduler'),
    );
}
