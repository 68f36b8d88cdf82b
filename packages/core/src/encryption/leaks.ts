import { Secret } from './secret.js';

export const SECRETS_VARIABLE = 'DROVER_ENCRYPTION_SECRETS';
/** 32 bytes in base64, less the padding. */
const CANDIDATES = /(?<![\w+/-])[\w+/-]{43}(?![\w+/-])/g;

/** Of the secrets that this process's clients have been given. */
const fingerprints = new Set<string>();

export function noteSecret(secret: Secret): Secret {
  fingerprints.add(secret.fingerprint);
  return secret;
}

/** Whether the text has a secret of one of this process's clients, or of its environment. */
export function holdsSecret(text: string): boolean {
  const known = new Set([...fingerprints, ...fingerprintsIn(process.env[SECRETS_VARIABLE] ?? '')]);
  return known.size > 0 && fingerprintsIn(text).some((fingerprint) => known.has(fingerprint));
}

/** For a program that must not get them. It leaves out any variable that holds one, whatever its name. */
export function withoutSecrets<Value extends string | undefined>(env: Record<string, Value>): Record<string, Value> {
  const kept = Object.entries(env).filter(([name, value]) => name !== SECRETS_VARIABLE && !holdsSecret(value ?? ''));
  return Object.fromEntries(kept);
}

function fingerprintsIn(text: string): string[] {
  return Array.from(text.matchAll(CANDIDATES), ([base64]) => new Secret(Buffer.from(base64, 'base64')).fingerprint);
}
