import {
  createCipheriv,
  createDecipheriv,
  createHmac,
  createSecretKey,
  randomBytes,
  randomFillSync,
} from 'node:crypto';
import type { KeyObject } from 'node:crypto';
import { damaged, FINGERPRINT_LENGTH } from './sealed.js';

const ALGORITHM = 'aes-256-gcm';
const [SALT_BYTES, NONCE_BYTES, TAG_BYTES] = [12, 12, 16];
const BODY_AT = SALT_BYTES + NONCE_BYTES;
/** How much longer than the plain bytes the encrypted ones are. */
export const ENCRYPTION_OVERHEAD = BODY_AT + TAG_BYTES;
/** Random nonces are safe for 2³² values under one key, which a busy fleet writes in days. */
const VALUES_PER_KEY = 2 ** 28;
const MAX_KEPT_KEYS = 1024;

/**
 * One of the user's secrets. Each writer derives a key of its own from it and a random salt, and encrypts to
 * salt, nonce, ciphertext and tag. The fields are `#private`, which no logger or debugger's dump can list.
 */
export class Secret {
  /** Names the secret, and tells nothing of it. */
  readonly fingerprint: string;
  readonly #bytes: KeyObject;
  readonly #keysBySalt = new Map<string, KeyObject>();
  #writing: { salt: Buffer; key: KeyObject; valuesLeft: number } | undefined;

  constructor(bytes: Buffer) {
    this.#bytes = createSecretKey(bytes);
    this.fingerprint = this.derive('fingerprint').toString('hex').slice(0, FINGERPRINT_LENGTH);
  }

  /** The result is a part of `scratch`, if that is given and large enough. */
  encrypt(plain: string | Uint8Array, scratch?: Buffer): Buffer {
    if (!this.#writing?.valuesLeft) {
      const salt = randomBytes(SALT_BYTES);
      this.#writing = { salt, key: this.keyOf(salt), valuesLeft: VALUES_PER_KEY };
    }
    this.#writing.valuesLeft--;
    const { salt, key } = this.#writing;
    const nonce = freshNonce();
    const cipher = createCipheriv(ALGORITHM, key, nonce);
    const body = cipher.update(plain);
    cipher.final();
    const size = body.length + ENCRYPTION_OVERHEAD;
    const encrypted = scratch && size <= scratch.length ? scratch.subarray(0, size) : Buffer.allocUnsafe(size);
    encrypted.set(salt);
    encrypted.set(nonce, SALT_BYTES);
    encrypted.set(body, BODY_AT);
    encrypted.set(cipher.getAuthTag(), size - TAG_BYTES);
    return encrypted;
  }

  /** Throws `DAMAGED` if any byte is not as `encrypt` wrote it. */
  decrypt(encrypted: Buffer): Buffer {
    if (encrypted.length < ENCRYPTION_OVERHEAD) throw damaged();
    const key = this.keyOf(encrypted.subarray(0, SALT_BYTES));
    const decipher = createDecipheriv(ALGORITHM, key, encrypted.subarray(SALT_BYTES, BODY_AT));
    decipher.setAuthTag(encrypted.subarray(-TAG_BYTES));
    const plain = decipher.update(encrypted.subarray(BODY_AT, -TAG_BYTES));
    try {
      decipher.final();
    } catch {
      throw damaged();
    }
    return plain;
  }

  /** 32 bytes that only a holder of the secret can work out. Different purposes give unrelated bytes. */
  derive(purpose: string, input: string | Uint8Array = ''): Buffer {
    return createHmac('sha256', this.#bytes).update(`drover ${purpose}\n`).update(input).digest();
  }

  private keyOf(salt: Buffer): KeyObject {
    const name = salt.toString('latin1');
    let key = this.#keysBySalt.get(name);
    if (!key) {
      if (this.#keysBySalt.size === MAX_KEPT_KEYS) this.#keysBySalt.clear();
      this.#keysBySalt.set(name, (key = createSecretKey(this.derive('key', salt))));
    }
    return key;
  }
}

// Asking the system for each nonce would take half as long as the encryption does.
const nonces = Buffer.alloc(NONCE_BYTES * 256);
let usedBytes = nonces.length;

/** It is valid only until the next call. */
function freshNonce(): Buffer {
  if (usedBytes === nonces.length) {
    randomFillSync(nonces);
    usedBytes = 0;
  }
  return nonces.subarray(usedBytes, (usedBytes += NONCE_BYTES));
}
