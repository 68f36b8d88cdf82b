import type { SealedKind } from '@drover/engine/admin';

export interface EncryptionAdmin {
  /** Which secrets are in use. It reads all of the namespace's data within Redis, and needs no secret. */
  status(): Promise<EncryptionStatus>;
  /**
   * Lets clients that have no secret write again, until one encrypts. It decrypts nothing. Rejects with `CONFLICT` while a
   * live node encrypts.
   */
  disable(): Promise<void>;
}

export interface EncryptionStatus {
  /** Whether clients that have no secret are refused. */
  encrypted: boolean;
  /** This client's own, in their order, and then any other that Redis or a live node has. */
  secrets: SecretUse[];
  /** The live nodes that do not encrypt. */
  plainNodes: { id: string; name: string }[];
}

export interface SecretUse {
  fingerprint: string;
  /** Its place among this client's secrets, counted from 1. */
  position?: number;
  /** Whether a stored value needs it, or a live node encrypts with it. */
  inUse: boolean;
  /** How many values need it. `example` is the id of a task or a schedule. */
  stored: { kind: SealedKind; queue?: string; count: number; example?: string }[];
  /** The live nodes that have it. */
  nodes: { id: string; name: string; encrypts: boolean }[];
}
