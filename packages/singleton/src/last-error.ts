import type { Cipher } from '@drover/core';
import { ENCRYPTION_KEY, fleetPrefix, type RedisClient } from '@drover/redis';

const WITHHELD = 'The run failed. Its error is only in its log, since the namespace is encrypted and it had no secret.';

/** The message of a failed run, as it is stored in this server. */
export async function toStoredError(cipher: Cipher, client: RedisClient, namespace: string, message: string) {
  if (message === '' || cipher.fingerprints.length > 0) return cipher.seal(message);
  const mark = await client.get(fleetPrefix(namespace) + ENCRYPTION_KEY);
  return mark === null || mark === 'off' ? message : WITHHELD;
}

export function showError(cipher: Cipher, stored: string | undefined): string | undefined {
  try {
    return cipher.open(stored ?? '') || undefined;
  } catch {
    return cipher.lacksSecretFor(stored ?? '') ? 'encrypted' : 'damaged';
  }
}
