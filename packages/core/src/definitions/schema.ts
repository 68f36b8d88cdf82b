import type { StandardSchemaV1 } from '@standard-schema/spec';
import { isThenable } from '../data/built-ins.js';
import { messageOf } from '../errors/error-record.js';
import { DroverError } from '../errors/drover-error.js';
import { invalid } from '../errors/validate.js';

/** Any Standard Schema: Zod, Valibot, ArkType and others. */
export type Schema<Input = unknown, Output = Input> = StandardSchemaV1<Input, Output>;

const MAX_ISSUES_SHOWN = 5;

export function checkSchema<Given extends Schema | undefined>(schema: Given, argument: string): Given {
  if (schema === undefined || typeof schema?.['~standard']?.validate === 'function') return schema;
  throw invalid(argument, 'a Standard Schema (from Zod, Valibot, ArkType or the like)', schema);
}

/** The schema's output. It is a promise only if the schema is asynchronous. Fails with `INVALID_INPUT`. */
export function applySchema(schema: Schema | undefined, value: unknown, what: string): unknown {
  if (!schema) return value;
  const crashed = (cause: unknown): never => {
    throw new DroverError('INVALID_INPUT', `The schema for ${what} threw: ${messageOf(cause)}`, { cause });
  };
  let result;
  try {
    result = schema['~standard'].validate(value);
  } catch (error) {
    return crashed(error);
  }
  if (!isThenable(result)) return unwrap(result, what);
  return Promise.resolve(result).then((settled) => unwrap(settled, what), crashed);
}

function unwrap(result: StandardSchemaV1.Result<unknown>, what: string): unknown {
  if (!result.issues) return result.value;
  const problems = result.issues.slice(0, MAX_ISSUES_SHOWN).map(({ path = [], message }) => {
    const where = path.map((part) => String(typeof part === 'object' ? part.key : part)).join('.');
    return where ? `${where}: ${message}` : message;
  });
  throw new DroverError('INVALID_INPUT', `Invalid ${what}: ${problems.join('; ')}`, { cause: result.issues });
}
