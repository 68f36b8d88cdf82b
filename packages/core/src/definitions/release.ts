import { DroverError } from '../errors/drover-error.js';

/** As in package.json. It is written out, since a pool's bundled module cannot read that file. */
export const VERSION = '0.1.0';
const RELEASE = Symbol.for('drovermq.release');

/** Marks a workflow or a pool. They use the inner parts of a worker's `ctx`, which any release may change. */
export function withRelease<Made extends object>(made: Made): Made {
  return Object.assign(made, { [RELEASE]: VERSION });
}

export function checkRelease(made: object, what: string): void {
  const { [RELEASE]: release = 'an earlier release' } = made as { [RELEASE]?: string };
  if (release === VERSION) return;
  const cause = `${what} comes from another copy of drovermq (${release}) than the one that would run it (${VERSION}).`;
  throw new DroverError(
    'INCOMPATIBLE',
    `${cause} Install one version, and run your project's own command: npx drover.`,
  );
}
