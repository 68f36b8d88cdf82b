import { messageOf } from '../errors/error-record.js';

/** A part of Drover is missing. Whatever catches errors in order to blame its input lets this one pass. */
export class BrokenInstallation extends Error {
  override readonly name = 'BrokenInstallation';

  constructor(part: string, cause?: unknown) {
    const why = cause === undefined ? '' : ` (${messageOf(cause).split('\n')[0]})`;
    super(`Drover could not load ${part}${why}. Install or bundle drovermq again, with its dependencies.`, { cause });
  }
}
