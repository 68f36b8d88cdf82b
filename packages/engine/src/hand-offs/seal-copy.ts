import { sealTask } from '../encryption/tasks.js';
import type { Engine } from '../engine.js';
import type { NewTask } from '../enqueue/new-task.js';
import { SHARED } from '../layout/constants.js';

/** For a task that is made of what Redis holds. It passes no gate, which would refuse ciphertext where version 0.1 may read it. */
export async function sealCopy({ cipher, record }: Engine, task: NewTask): Promise<NewTask> {
  const mayHoldCiphertext = () => (record.format ?? 0) >= SHARED.ENCRYPTION_FORMAT;
  if (cipher.sealsWith && !mayHoldCiphertext()) await record.ask({});
  return mayHoldCiphertext() ? sealTask(cipher, task) : task;
}
