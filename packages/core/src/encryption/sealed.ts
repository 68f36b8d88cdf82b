import { DroverError, hasCode } from '../errors/drover-error.js';
import { ENVELOPE_KEY } from '../data/envelope.js';

/**
 * A sealed text is `{"$drover":"","encrypted":"<fingerprint>.<base64>"}`. It is JSON, so BullMQ's tools can show it. It
 * is an empty envelope, so `encode` never writes one, and a release that cannot open it fails instead of misreading it.
 */
export const SEALED_START = `{"${ENVELOPE_KEY}":"","encrypted":"`;
export const SEALED_END = '"}';
export const FINGERPRINT_LENGTH = 8;

export function isSealed(text: string): boolean {
  return text.startsWith(SEALED_START);
}

/** Of the secret that a sealed text needs. */
export function fingerprintOf(sealed: string): string {
  return sealed.slice(SEALED_START.length, SEALED_START.length + FINGERPRINT_LENGTH);
}

export function noSecret(fingerprint: string): DroverError {
  const remedy = 'Add that secret to encryption.secrets or DROVER_ENCRYPTION_SECRETS.';
  const message = `The data is encrypted with a secret that this process lacks, whose fingerprint is ${fingerprint}. ${remedy}`;
  return new DroverError('NO_SECRET', message);
}

/** The fingerprint that an error from `noSecret` names. It is read from the message, which survives a pool's channel. */
export function fingerprintMissedBy(error: unknown): string | undefined {
  return hasCode(error, 'NO_SECRET') ? /fingerprint is ([\da-f]+)\./.exec(error.message)?.[1] : undefined;
}

export function damaged(): DroverError {
  return new DroverError('DAMAGED', 'The encrypted data has been changed since it was written, so it cannot be read.');
}
