import { fingerprintMissedBy, fingerprintOf, hasCode, isPermanent, Setback } from '@drover/core';
import type { Claim, ClaimOutcome, Engine } from '@drover/engine';
import type { ActiveRun } from './active-run.js';

// A task that needs a secret which this worker lacks is left to another, and uses no attempt.

/** For a run that has not started. Undefined if it can go ahead. */
export function leaveIfUnreadable({ cipher }: Engine, { claim, handler }: ActiveRun): ClaimOutcome | undefined {
  const { needsKey, links } = claim.extras;
  // A key that came with the task is readable, and holds its place in line while it waits.
  if (needsKey && links?.rawKey !== undefined && !links.edited) return undefined;
  const needs = lackedSecret(cipher, claim);
  if (!needs) return undefined;
  return { type: 'unserved', needs, keepsPlace: needsKey && handler?.settings.keyLimits?.ordered };
}

/** The fingerprint of a secret that the task is known to need, and that the cipher lacks. */
export function lackedSecret(cipher: Engine['cipher'], { data, options: { meta }, extras }: Claim): string | undefined {
  if (cipher.lacksSecretFor(data)) return fingerprintOf(data);
  return meta && cipher.lacksSecretFor(meta) ? fingerprintOf(meta) : extras.lacks;
}

/** For a run that threw, as when it met a journal's entry, a signal or a blob. Undefined for any other error. */
export function leaveIfMissed({ cipher, gate }: Engine, run: ActiveRun, thrown: unknown): ClaimOutcome | undefined {
  const error = thrown instanceof Setback ? thrown.cause : thrown;
  if (!hasCode(error, 'NO_SECRET') || isPermanent(error)) return undefined;
  if (!run.isWorkflow && run.onOrphan === 'fail') return undefined;
  const needs = fingerprintMissedBy(error);
  // Otherwise a client of the handler's own lacks it, and would on any worker.
  const isOurLack = needs === undefined ? gate.isShut : !cipher.fingerprints.includes(needs);
  return isOurLack ? { type: 'unserved', needs, hasRun: true } : undefined;
}
