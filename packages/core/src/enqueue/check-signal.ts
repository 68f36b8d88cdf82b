import type { Meta } from '../run/context.js';
import type { HasSignals } from './producer.js';
import { applySchema } from '../definitions/schema.js';
import { invalid } from '../errors/validate.js';

/** Rejects unless the workflow declares the signal and its schema accepts the value. */
export async function checkSignal({ signals = {} }: Partial<HasSignals<Meta>>, name: string, value: unknown) {
  if (!Object.hasOwn(signals, name)) {
    throw invalid('The signal name', `one that the workflow declares (${Object.keys(signals).join(', ')})`, name);
  }
  await applySchema(signals[name], value, `value of signal "${name}"`);
}
