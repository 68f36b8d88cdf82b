import type { Cipher } from '@drover/core';
import { ENCRYPTION_KEY, fleetPrefix, FORMAT_KEY, type RedisClient } from '@drover/redis';

const withheld = (reason: string) => `The run failed. Its error is only in its log, since ${reason}.`;

/** The message of a failed run, as it is stored in this server. */
export async function toStoredError(cipher: Cipher, client: RedisClient, namespace: string, message: string) {
  if (message === '') return message;
  const [format, mark] = await client.mget([FORMAT_KEY, ENCRYPTION_KEY].map((name) => fleetPrefix(namespace) + name));
  // Version 0.1 would show the ciphertext as the message.
  if (cipher.sealsWith && format === '1') return withheld('encrypting it needs `drover upgrade`');
  const isShut = cipher.fingerprints.length === 0 && mark !== null && mark !== 'off';
  return isShut ? withheld('the namespace is encrypted and it had no secret') : cipher.seal(message);
}

export function showError(cipher: Cipher, stored: string | undefined): string | undefined {
  try {
    return cipher.open(stored ?? '') || undefined;
  } catch {
    return cipher.lacksSecretFor(stored ?? '') ? 'encrypted' : 'damaged';
  }
}
