import { createHash } from 'node:crypto';
import { Cipher, isSealed } from '@drover/core';
import { sealValue } from '../encryption/tasks.js';
import type { Engine } from '../engine.js';
import { isOurs, type TaskAddress } from '../layout/shards.js';
import { script } from '../scripts/script.js';
import { addEdit, type StoredEdit } from '../tasks/edits.js';
import { readOptions } from '../tasks/stored-options.js';
import { attempt, parseJson } from '../tasks/task-reader.js';
import { readTime } from './server-facts.js';

const readFields = script<(string | false)[]>('admin/read-fields');

const FIELDS = ['timestamp', 'data', 'opts', 'atm', 'd.edits'];

/** What an edit of a task's input starts from. */
export interface StoredInput {
  /** Text from `encode`, which may be sealed. */
  data: string;
  /** Changes with each edit. lua/edit.lua works it out in the same way. */
  revision: string;
  /** Another BullMQ client added it, whose workers read only JSON. */
  wantsJson: boolean;
  attempts: number;
  edits: StoredEdit[];
}

/** See lua/edit.lua. */
export interface InputEdit {
  revision: string;
  data: string;
  edits: string;
}

export async function readStoredInput(engine: Engine, address: TaskAddress): Promise<StoredInput | undefined> {
  const values = await engine.run(readFields, address.shard, { id: address.jobId, fields: FIELDS });
  const [timestamp, data = '', options = '{}', attempts, edits = ''] = values.map((value) => value || undefined);
  if (timestamp === undefined) return undefined;
  return {
    data,
    revision: createHash('sha1').update(data).update(edits).digest('hex'),
    wantsJson: !isOurs(address) || attempt(() => readOptions(options, false).wantsJson) === true,
    attempts: Number(attempts) || 0,
    edits: parseJson<StoredEdit[]>(edits) ?? [],
  };
}

/** Seals the new input `text`, and the old one for the history. */
export async function prepareEdit(engine: Engine, old: StoredInput, text: string): Promise<InputEdit> {
  const staysPlain = old.wantsJson && !isSealed(old.data);
  if (!staysPlain) await engine.gate.admitAfresh();
  const cipher = staysPlain ? new Cipher() : engine.cipher;
  const edit = {
    at: await readTime(engine),
    attempt: old.attempts,
    size: Buffer.byteLength(old.data),
    input: sealValue(cipher, old.data),
  };
  return { revision: old.revision, data: cipher.seal(text), edits: JSON.stringify(addEdit(old.edits, edit)) };
}
