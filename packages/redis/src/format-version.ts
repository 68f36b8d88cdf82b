import { DroverError } from '@drover/core';

/** The version of what Drover stores. A release reads its own and every earlier one. */
export const FORMAT_VERSION = 1;

/** The name of the key that holds it, after `fleetPrefix`. */
export const FORMAT_KEY = 'format';

/** Where the keys that belong to no queue are. */
export function fleetPrefix(namespace: string): string {
  return `${namespace}:fleet:{${namespace}}:`;
}

/** Refuses a namespace that a later release has taken over. */
export function checkFormatVersion(namespace: string, format: number): void {
  if (!(format > FORMAT_VERSION)) return;
  const message = `The namespace "${namespace}" holds data in format ${format}, and this version of Drover reads up to format ${FORMAT_VERSION}. Upgrade drovermq.`;
  throw new DroverError('INCOMPATIBLE', message);
}
