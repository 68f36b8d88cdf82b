import { isSealed, type Cipher, type TaskEnd, type TraceCarrier } from '@drover/core';
import { openErrorIn } from './errors.js';
import type { Opener } from './text.js';

/** In a carrier, it holds all but the `traceparent`. Baggage is the user's, and some propagators put its names in keys. */
const SEALED_CONTEXT = 'drover-encrypted';

interface TaskTexts {
  data: string;
  meta?: string;
  trace?: TraceCarrier;
}

/** What is sealed already stays as it is, so a prepared record or a hand-off can pass through a writer. */
export function sealTask<Task extends TaskTexts>(cipher: Cipher, task: Task): Task {
  if (!cipher.sealsWith) return task;
  const sealed = { ...task, data: sealValue(cipher, task.data) };
  if (task.meta) sealed.meta = sealValue(cipher, task.meta);
  if (task.trace) sealed.trace = sealCarrier(cipher, task.trace);
  return sealed;
}

/** Only for text from `encode`, which never looks sealed by itself. */
export function sealValue(cipher: Cipher, text: string): string {
  return isSealed(text) ? text : cipher.seal(text);
}

export function sealCarrier(cipher: Cipher, carrier: TraceCarrier): TraceCarrier {
  const { traceparent, ...rest } = carrier;
  if (!cipher.sealsWith || SEALED_CONTEXT in rest || Object.keys(rest).length === 0) return carrier;
  return { ...(traceparent && { traceparent }), [SEALED_CONTEXT]: cipher.seal(JSON.stringify(rest)) };
}

/** A task is not held up for its baggage, so what cannot be opened is left out. */
export function openCarrier(opener: Opener, carrier: TraceCarrier): TraceCarrier {
  const { [SEALED_CONTEXT]: sealed, ...rest } = carrier;
  try {
    return sealed ? { ...rest, ...(JSON.parse(opener.open(sealed)) as TraceCarrier) } : carrier;
  } catch {
    return rest;
  }
}

/** For how a task or a child has ended. */
export function openEnd<End extends Pick<TaskEnd, 'result' | 'error'>>(opener: Opener, end: End): End {
  const opened = openErrorIn(opener, end);
  return end.result ? { ...opened, result: opener.open(end.result) } : opened;
}
