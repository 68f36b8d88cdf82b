import { pathToFileURL } from 'node:url';
import { DroverError, messageOf, toTaskModule } from '@drover/core';
import { serve } from './serve.js';

/** The program of a process on another machine, which has no TypeScript loader. */
export function servePushed(): void {
  void serve(async (path) => {
    try {
      return toTaskModule(await import(pathToFileURL(path).href));
    } catch (cause) {
      const message = `The module ${path} could not be loaded: ${messageOf(cause)}`;
      throw new DroverError('INVALID_ARGUMENT', message, { cause });
    }
  });
}
