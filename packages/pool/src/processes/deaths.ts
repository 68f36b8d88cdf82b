import { DroverError } from '@drover/core';
import type { Exit } from '../launchers/launcher.js';

/** `subject` is the process, as the start of a sentence. */
export function processDied(
  subject: string,
  { code, signal, reason }: Exit,
  stderr: string,
  cause?: Error,
): DroverError {
  const how = reason ?? (signal ? `was killed by ${signal}` : `exited with code ${code}`);
  const said = stderr.trim() && ` The end of its stderr:\n${stderr.trim()}`;
  return Object.assign(new DroverError('PROCESS_DIED', `${subject} ${how}.${said}`, { cause }), {
    exitCode: code,
    signal,
  });
}

/** Keeps in view what the module itself threw. */
export function couldNotStart(subject: string, error: Error): DroverError {
  const message = `${subject} could not start: ${error.message}`;
  if (error instanceof DroverError) return new DroverError(error.code, message, { cause: error.cause ?? error });
  return new DroverError('PROCESS_DIED', message, { cause: error });
}
