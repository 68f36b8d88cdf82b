import { DroverError } from '../errors/drover-error.js';
import { checkOptions } from '../errors/validate.js';
import { Cipher } from './cipher.js';
import { noteSecret, SECRETS_VARIABLE } from './leaks.js';
import { Secret } from './secret.js';

export interface EncryptionOptions {
  /** Each is 32 bytes in base64. The first encrypts, and all decrypt. `DROVER_ENCRYPTION_SECRETS` by default. */
  secrets?: readonly string[];
  /** With `false`, the client reads encrypted data and writes plain data. `DROVER_ENCRYPT` by default, else true. */
  encrypt?: boolean;
}

const MAX_SECRETS = 16;
const BASE64_OF_32_BYTES = /^[\w+/-]{43}=?$/;

// No message here shows the value that it refuses, which may be a secret in the wrong place.
const refuse = (message: string) => new DroverError('INVALID_ARGUMENT', message);

/** `false` asks for no secrets, whatever the environment has. */
export function toCipher(options: EncryptionOptions | false | undefined): Cipher {
  const inEnvironment = process.env[SECRETS_VARIABLE]?.trim();
  if (options === false || (options === undefined && !inEnvironment)) return new Cipher();
  if (options !== undefined) {
    if (typeof options !== 'object' || options === null || Array.isArray(options)) {
      throw refuse('encryption must be an object, as in { secrets: [secret] }.');
    }
    checkOptions(options, ['secrets', 'encrypt'], 'encryption');
  }
  const { secrets, encrypt = encryptsByDefault() } = options ?? {};
  if (typeof encrypt !== 'boolean') throw refuse('encryption.encrypt must be true or false.');
  if (secrets !== undefined) return new Cipher(toSecrets(secrets, 'encryption.secrets'), encrypt);
  if (!inEnvironment) throw refuse(`encryption needs secrets, and ${SECRETS_VARIABLE} is not set.`);
  return new Cipher(toSecrets(inEnvironment.split(','), SECRETS_VARIABLE), encrypt);
}

function encryptsByDefault(): boolean {
  const text = process.env.DROVER_ENCRYPT?.trim().toLowerCase();
  if (!text || text === 'true' || text === '1') return true;
  if (text === 'false' || text === '0') return false;
  throw refuse('DROVER_ENCRYPT must be true or false.');
}

function toSecrets(texts: unknown, argument: string): Secret[] {
  if (!Array.isArray(texts) || texts.length === 0 || texts.length > MAX_SECRETS) {
    throw refuse(`${argument} must be a list of 1 to ${MAX_SECRETS} secrets.`);
  }
  return Array.from(texts, (text: unknown, index) => {
    const base64 = typeof text === 'string' ? text.trim() : undefined;
    if (base64 && BASE64_OF_32_BYTES.test(base64)) return noteSecret(new Secret(Buffer.from(base64, 'base64')));
    const found = base64 === undefined ? `its type is ${typeof text}` : `it has ${base64.length} characters`;
    throw refuse(
      `Secret ${index + 1} of ${argument} must be 32 bytes in base64, which is 44 characters, but ${found}. Make one with: openssl rand -base64 32`,
    );
  });
}
