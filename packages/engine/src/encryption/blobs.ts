import { damaged, FINGERPRINT_LENGTH, type BlobInfo, type Cipher } from '@drover/core';

/** The `info` of a blob's record. What the sweep needs stays readable, and `sealed` has all of it again, with the rest. */
export type StoredBlob = Omit<BlobInfo, 'createdAt' | 'expiresAt'> & {
  createdAt: string;
  expiresAt: string;
  sealed?: string;
};

export function sealBlob(cipher: Cipher, blob: BlobInfo): string {
  const json = JSON.stringify(blob);
  if (!cipher.sealsWith) return json;
  const { id, taskId, size, sha256, createdAt, expiresAt } = blob;
  return JSON.stringify({ id, taskId, size, sha256, createdAt, expiresAt, metadata: {}, sealed: cipher.seal(json) });
}

export function openBlob(cipher: Cipher, stored: StoredBlob): StoredBlob {
  return stored.sealed ? (JSON.parse(cipher.open(stored.sealed)) as StoredBlob) : stored;
}

/** The secret's fingerprint, and then bytes. Its place is encrypted with it, so that it passes for no other chunk. */
export function sealChunk({ sealsWith: secret }: Cipher, id: string, index: number, chunk: Buffer): Buffer {
  if (!secret) return chunk;
  return Buffer.concat([Buffer.from(secret.fingerprint), secret.encrypt(Buffer.concat([placeOf(id, index), chunk]))]);
}

export function openChunk(cipher: Cipher, id: string, index: number, stored: Buffer): Buffer {
  const fingerprint = stored.toString('latin1', 0, FINGERPRINT_LENGTH);
  // The blob's record has been opened, and has the same secret.
  if (!cipher.fingerprints.includes(fingerprint)) throw damaged();
  const [plain, place] = [
    cipher.secretOf(fingerprint).decrypt(stored.subarray(FINGERPRINT_LENGTH)),
    placeOf(id, index),
  ];
  if (!plain.subarray(0, place.length).equals(place)) throw damaged();
  return plain.subarray(place.length);
}

function placeOf(id: string, index: number): Buffer {
  return Buffer.from(`${id} ${index}\n`);
}
