import { DroverError } from '@drover/core';
import { listNodes, unmarkEncrypted, type Engine, type NodeRecord } from '@drover/engine';
import { countSealed, type SealedCount } from '@drover/engine/admin';
import type { EncryptionAdmin, SecretUse } from './api/encryption.js';
import { nameNodes } from './nodes.js';

export function createEncryptionAdmin(engine: Engine): EncryptionAdmin {
  const liveNodes = async () => (await listNodes(engine)).filter(({ alive }) => alive);

  return {
    async status() {
      const first = await countSealed(engine);
      // A value can move from where a scan has yet to look to where it has been, as when a hand-off becomes a task.
      const second = await countSealed(engine);
      const missed = first.filter((early) => !second.some(({ fingerprint }) => fingerprint === early.fingerprint));
      const [stored, nodes, given] = [[...second, ...missed], await liveNodes(), engine.cipher.fingerprints];
      const others = [
        ...stored.map(({ fingerprint }) => fingerprint),
        ...nodes.flatMap(({ encryption }) => encryption?.fingerprints ?? []),
      ];
      return {
        encrypted: engine.record.isEncrypted,
        secrets: [...new Set([...given, ...others.sort()])].map((one) => useOf(one, given, stored, nodes)),
        plainNodes: nodes.filter(({ encryption }) => !encryption?.encrypts).map(({ id, name }) => ({ id, name })),
      };
    },
    async disable() {
      const encrypting = (await liveNodes()).filter(({ encryption }) => encryption?.encrypts);
      if (encrypting.length > 0) {
        const problem = `Live nodes encrypt, and would turn it on again: ${nameNodes(encrypting)}.`;
        throw new DroverError('CONFLICT', `${problem} Restart every client with encrypt: false first.`);
      }
      await unmarkEncrypted(engine);
    },
  };
}

function useOf(secret: string, given: string[], counts: SealedCount[], live: NodeRecord[]): SecretUse {
  const stored = counts
    .flatMap(({ fingerprint, ...count }) => (fingerprint === secret ? count : []))
    .sort((a, b) => a.kind.localeCompare(b.kind) || (a.queue ?? '').localeCompare(b.queue ?? ''));
  const nodes = live.flatMap(({ id, name, encryption }) =>
    encryption?.fingerprints.includes(secret)
      ? { id, name, encrypts: encryption.encrypts && encryption.fingerprints[0] === secret }
      : [],
  );
  const inUse = stored.length > 0 || nodes.some(({ encrypts }) => encrypts);
  return { fingerprint: secret, position: given.indexOf(secret) + 1 || undefined, inUse, stored, nodes };
}
