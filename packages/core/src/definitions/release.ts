import { DroverError } from '../errors/drover-error.js';
import { productVersion } from '../telemetry/version.embedded.js';

const RELEASE = Symbol.for('drovermq.release');

/** Marks a workflow or a pool. They use the inner parts of a worker's `ctx`, which any release may change. */
export function withRelease<Made extends object>(made: Made): Made {
  return Object.assign(made, { [RELEASE]: productVersion() });
}

export function checkRelease(made: object, what: string): void {
  const { [RELEASE]: release = 'an earlier release' } = made as { [RELEASE]?: string };
  if (release === productVersion()) return;
  const cause = `${what} comes from another copy of drovermq (${release}) than the one that would run it (${productVersion()}).`;
  throw new DroverError(
    'INCOMPATIBLE',
    `${cause} Install one version, and run your project's own command: npx drover.`,
  );
}
