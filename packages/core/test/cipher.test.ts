import { createDecipheriv, createHmac } from 'node:crypto';
import { inspect } from 'node:util';
import { afterEach, expect, test, vi } from 'vitest';
import { decode, encode, fingerprintOf, isSealed, SEALED_START, toCipher } from '../src/index.js';

const [OLD, NEW] = [1, 2].map((byte) => Buffer.alloc(32, byte).toString('base64'));
const cipherOf = (...secrets) => toCipher({ secrets });
const thrownBy = (action) => {
  try {
    action();
  } catch (error) {
    return error;
  }
};

afterEach(() => vi.unstubAllEnvs());

test('the first secret seals, all open, and plain text still reads', () => {
  const [before, after] = [cipherOf(OLD), cipherOf(NEW, OLD)];
  expect(after.open(before.seal('größe 😀'))).toBe('größe 😀');
  expect(after.open('{"a":1}')).toBe('{"a":1}');
  const sealed = after.seal('text');
  expect(fingerprintOf(sealed)).toBe(after.fingerprints[0]);
  expect([before.lacksSecretFor(sealed), after.lacksSecretFor(sealed)]).toEqual([true, false]);
  expect(thrownBy(() => before.open(sealed))).toMatchObject({ code: 'NO_SECRET' });
  expect(thrownBy(() => decode(sealed))).toMatchObject({ code: 'NO_SECRET' });
});

test('a value is AES-256-GCM under a key that comes from the secret and its salt', () => {
  const bytes = Buffer.from(JSON.parse(cipherOf(OLD).seal('text')).encrypted.split('.')[1], 'base64');
  const hmac = createHmac('sha256', Buffer.from(OLD, 'base64'));
  const key = hmac.update('drover key\n').update(bytes.subarray(0, 12)).digest();
  const decipher = createDecipheriv('aes-256-gcm', key, bytes.subarray(12, 24)).setAuthTag(bytes.subarray(-16));
  expect(Buffer.concat([decipher.update(bytes.subarray(24, -16)), decipher.final()]).toString()).toBe('text');
});

test('every value has a nonce of its own', () => {
  const secret = cipherOf(OLD).sealsWith;
  const nonces = Array.from({ length: 1000 }, () => secret.encrypt('same').toString('hex', 12, 24));
  expect(new Set(nonces).size).toBe(1000);
});

test('a change to any byte is detected, and so is a cut', () => {
  const cipher = cipherOf(OLD);
  const encrypted = cipher.sealsWith.encrypt('some text');
  for (let at = 0; at < encrypted.length; at++) {
    const changed = Buffer.from(encrypted);
    changed[at] ^= 1;
    for (const bytes of [changed, encrypted.subarray(0, at)]) {
      const text = `${SEALED_START}${cipher.fingerprints[0]}.${bytes.toString('base64')}"}`;
      expect(thrownBy(() => cipher.open(text))).toMatchObject({ code: 'DAMAGED' });
    }
  }
});

test('so is a change to any character after the fingerprint, even one that base64 would pass over', () => {
  const cipher = cipherOf(OLD);
  const sealed = cipher.seal('some text');
  for (let at = sealed.indexOf('.'); at < sealed.length; at++) {
    for (const character of 'ABQg-_= '.split('').filter((other) => other !== sealed[at])) {
      const changed = sealed.slice(0, at) + character + sealed.slice(at + 1);
      expect(thrownBy(() => cipher.open(changed))).toMatchObject({ code: 'DAMAGED' });
    }
  }
});

test("a user's value that looks sealed is not taken for one", () => {
  const lookalike = JSON.parse(cipherOf(OLD).seal('text'));
  expect(isSealed(encode(lookalike))).toBe(false);
  expect(decode(encode(lookalike))).toEqual(lookalike);
});

test('the environment gives the secrets, and whether to encrypt', () => {
  vi.stubEnv('DROVER_ENCRYPTION_SECRETS', ` ${NEW}, ${OLD}\n`);
  expect(toCipher(undefined).fingerprints).toEqual(cipherOf(NEW, OLD).fingerprints);
  expect(isSealed(toCipher(undefined).seal('text'))).toBe(true);
  expect(toCipher(false).fingerprints).toEqual([]);
  expect(toCipher({ encrypt: false }).seal('text')).toBe('text');
  vi.stubEnv('DROVER_ENCRYPT', 'false');
  expect(toCipher(undefined).seal('text')).toBe('text');
  expect(toCipher(undefined).open(toCipher({ secrets: [OLD], encrypt: true }).seal('text'))).toBe('text');
});

test.each([
  [OLD, /must be an object/],
  [[OLD], /must be an object/],
  [{}, /needs secrets/],
  [{ secret: OLD }, /Unknown option "secret"/],
  [{ secrets: OLD }, /must be a list/],
  [{ secrets: [] }, /must be a list/],
  [{ secrets: [NEW, undefined] }, /Secret 2 .* its type is undefined/],
  [{ secrets: [OLD.slice(0, 30)] }, /Secret 1 .* it has 30 characters/],
  [{ secrets: [NEW], encrypt: OLD }, /true or false/],
])('bad options are refused without showing a secret: %#', (options, message) => {
  const error = thrownBy(() => toCipher(options));
  expect(error).toMatchObject({ code: 'INVALID_ARGUMENT', message: expect.stringMatching(message) });
  expect(inspect(error)).not.toContain(OLD.slice(0, 12));
});

test('a dump of a cipher shows no secret', () => {
  const cipher = cipherOf(OLD);
  cipher.seal('text');
  const secret = { fingerprint: cipher.fingerprints[0] };
  expect(JSON.parse(JSON.stringify(cipher)).secrets).toEqual([secret]);
  expect(inspect(cipher.sealsWith, { showHidden: true, depth: 9 })).toBe(`Secret ${inspect(secret)}`);
});
