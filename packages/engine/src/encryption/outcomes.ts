import { Cipher, isSealed } from '@drover/core';
import type { Claim } from '../claim/claim.js';
import type { ClaimOutcome } from '../claim/exchange.js';
import { sealFailure, sealStopReason } from './errors.js';

const PLAIN = new Cipher();

/**
 * For what BullMQ's clients read of their own jobs: the result, progress, log and error. Those stay plain, unless the job
 * is a copy of an encrypted task, such as a dashboard's "duplicate" makes.
 */
export function cipherFor({ options, data }: Claim, cipher: Cipher): Cipher {
  return options.wantsJson && !isSealed(data) ? PLAIN : cipher;
}

/** It comes before the outcome is measured for a call. */
export function sealOutcome(clientCipher: Cipher, claim: Claim, outcome: ClaimOutcome): ClaimOutcome {
  const cipher = cipherFor(claim, clientCipher);
  if (outcome.type === 'completed') {
    return cipher.sealsWith ? { ...outcome, result: cipher.seal(outcome.result) } : outcome;
  }
  if (!('error' in outcome) || !outcome.error) return outcome;
  const error = sealFailure(cipher, outcome.error, claim.id);
  if (outcome.type === 'retry' || outcome.type === 'crashed') return { ...outcome, error };
  return { ...outcome, error, stopReason: sealStopReason(cipher, outcome.error) };
}
