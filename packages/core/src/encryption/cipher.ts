import { damaged, FINGERPRINT_LENGTH, fingerprintOf, isSealed, noSecret, SEALED_END, SEALED_START } from './sealed.js';
import type { Secret } from './secret.js';

const BASE64_AT = SEALED_START.length + FINGERPRINT_LENGTH + 1;
const FINGERPRINT = new RegExp(`^[\\da-f]{${FINGERPRINT_LENGTH}}$`);
/** Holds a small value's ciphertext on its way to or from base64, which spares an allocation for each. */
const scratch = Buffer.alloc(16 * 1024);

/** A client's secrets. Every client has a cipher: one without secrets passes plain text through, and opens nothing. */
export class Cipher {
  /** Of all its secrets, the newest first. */
  readonly fingerprints: string[];
  /** Undefined if it has no secrets, or only reads. */
  readonly sealsWith: Secret | undefined;

  constructor(
    private readonly secrets: Secret[] = [],
    encrypt = true,
  ) {
    this.fingerprints = secrets.map(({ fingerprint }) => fingerprint);
    this.sealsWith = encrypt ? secrets[0] : undefined;
  }

  /** The empty text, which stands for no value, stays empty. */
  seal(text: string): string {
    const secret = this.sealsWith;
    if (!secret || text === '') return text;
    return `${SEALED_START}${secret.fingerprint}.${secret.encrypt(text, scratch).toString('base64')}${SEALED_END}`;
  }

  /** Plain text is returned as it is. Throws `NO_SECRET` or `DAMAGED`. */
  open(text: string): string {
    if (!isSealed(text)) return text;
    const secret = this.secretOf(fingerprintOf(text));
    const base64 = text.slice(BASE64_AT, -SEALED_END.length);
    const fits = base64.length <= scratch.length;
    const encrypted = fits ? scratch.subarray(0, scratch.write(base64, 'base64')) : Buffer.from(base64, 'base64');
    // Node's base64 passes over stray characters and spare bits, where a change would go unnoticed.
    const isAsWritten =
      text[BASE64_AT - 1] === '.' && text.endsWith(SEALED_END) && encrypted.toString('base64') === base64;
    if (!isAsWritten) throw damaged();
    return secret.decrypt(encrypted).toString();
  }

  /** Whether `open` would throw `NO_SECRET`. */
  lacksSecretFor(text: string): boolean {
    if (!isSealed(text)) return false;
    const fingerprint = fingerprintOf(text);
    return !this.fingerprints.includes(fingerprint) && FINGERPRINT.test(fingerprint);
  }

  secretOf(fingerprint: string): Secret {
    const secret = this.secrets[this.fingerprints.indexOf(fingerprint)];
    if (secret) return secret;
    throw FINGERPRINT.test(fingerprint) ? noSecret(fingerprint) : damaged();
  }
}
