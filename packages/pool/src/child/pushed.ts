import { DroverError, messageOf, toTaskModule } from '@drover/core';
import { serve } from './serve.js';

/** The program of a process on another machine. `load` imports a bundled module, or the one at the path it is given. */
export function servePushed(load: (path: string) => Promise<Record<string, unknown>>): void {
  void serve(async (path) => {
    try {
      return toTaskModule(await load(path));
    } catch (cause) {
      const message = `The module ${path} could not be loaded: ${messageOf(cause)}`;
      throw new DroverError('INVALID_ARGUMENT', message, { cause });
    }
  });
}
