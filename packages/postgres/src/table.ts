import { checkOptions, invalid } from '@drover/core';

/** `'outbox'` or `'schema.outbox'`. The object is for names that have a dot in them. Case counts. */
export type TableName = string | { schema?: string; name: string };

export interface Table {
  schema: string | undefined;
  name: string;
  /** For people, and as a metric's label. */
  label: string;
  /** As it stands in a statement. */
  identifier: string;
  /** As a string in a statement, for `regclass`. */
  literal: string;
}

/** Postgres would cut a longer name short without an error. */
const MAX_NAME_BYTES = 63;
/** What could end a quotation, or look like a placeholder to an ORM: all ASCII punctuation but `_`, `.` and `-`. */
const SPECIAL = /[!-,/:-@[-^`{-~]/g;

export function toTable(given: TableName = 'drover_outbox'): Table {
  const { schema, name } = typeof given === 'string' ? splitName(given) : (given ?? {});
  if (typeof given !== 'string') checkOptions(given, ['schema', 'name'], 'table');
  const parts = [...(schema === undefined ? [] : [checkPart(schema, "table's schema")]), checkPart(name, 'table')];
  return {
    schema,
    name,
    label: parts.join('.'),
    identifier: parts.map(quoteIdentifier).join('.'),
    literal: quoteAsString(...parts),
  };
}

function splitName(text: string): { schema?: string; name: string } {
  const [first = '', second, third] = text.split('.');
  if (third !== undefined) throw invalid('table', '"name", "schema.name" or { schema, name }', text);
  return second === undefined ? { name: first } : { schema: first, name: second };
}

function checkPart(part: unknown, argument: string): string {
  if (typeof part === 'string' && /^[^\p{Cc}\p{Cs}]+$/u.test(part) && Buffer.byteLength(part) <= MAX_NAME_BYTES) {
    return part;
  }
  throw invalid(argument, `a name of 1 to ${MAX_NAME_BYTES} bytes, with no control character`, part);
}

const codeOf = (character: string) => character.charCodeAt(0).toString(16).padStart(4, '0');

export function quoteIdentifier(name: string): string {
  const escaped = name.replace(SPECIAL, (character) => `\\${codeOf(character)}`);
  return escaped === name ? `"${name}"` : `U&"${escaped}"`;
}

/** A string that holds the quoted name, whatever `standard_conforming_strings` is. */
export function quoteAsString(...parts: string[]): string {
  const name = parts.map((part) => `"${part.replaceAll('"', '""')}"`).join('.');
  const escaped = name.replace(SPECIAL, (character) => (character === '"' ? character : `\\u${codeOf(character)}`));
  return escaped === name ? `'${name}'` : `E'${escaped}'`;
}
