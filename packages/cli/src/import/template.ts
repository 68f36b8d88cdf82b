import { clip, DroverError, messageOf, ownProperty } from '@drover/core';
import { CONVERSIONS, type DecimalMark } from './conversions.js';

/** Makes a value from a row. */
export type Template<Value = unknown> = (row: unknown) => Value;

const PLACEHOLDER = /\{\{([^{}]*)\}\}/;

/**
 * `shape` is JSON whose strings may hold `{{column}}`, `{{column|type}}` or `{{column|type?}}`. It is filled in as a
 * structure, never as text, so nothing in a row can change its shape.
 */
export function compileTemplate(shape: unknown, decimal: DecimalMark): Template {
  if (typeof shape === 'string') return compileString(shape, decimal);
  if (typeof shape !== 'object' || shape === null) return () => shape;
  const members = Object.entries(shape).map(([name, member]) => [name, compileTemplate(member, decimal)] as const);
  if (Array.isArray(shape)) return (row) => members.map(([, fill]) => fill(row) ?? null);
  return (row) => Object.fromEntries(members.map(([name, fill]) => [name, fill(row)]));
}

export function hasPlaceholder(text: string): boolean {
  return PLACEHOLDER.test(text);
}

function compileString(text: string, decimal: DecimalMark): Template {
  // Splitting on a group leaves the literal parts at even places and the placeholders at odd ones.
  const pieces = text.split(PLACEHOLDER);
  if (pieces.some((piece) => piece.includes('{{'))) {
    throw new DroverError('INVALID_ARGUMENT', `The template has a {{ without its }} in ${JSON.stringify(text)}.`);
  }
  const parts = pieces.flatMap((piece, index): Template[] =>
    index % 2 === 1 ? [compilePlaceholder(piece, decimal)] : piece ? [() => piece] : [],
  );
  if (parts.length === 1 && parts[0]) return parts[0];
  return (row) => parts.map((fill) => textOf(fill(row))).join('');
}

function compilePlaceholder(placeholder: string, decimal: DecimalMark): Template {
  const optional = placeholder.trimEnd().endsWith('?');
  const [column = '', type, ...extra] = placeholder
    .replace(/\?\s*$/, '')
    .split('|')
    .map((part) => part.trim());
  if (!column || extra.length > 0 || (type !== undefined && !Object.hasOwn(CONVERSIONS, type))) {
    const form = `{{column}} or {{column|type}}, where the type is one of ${Object.keys(CONVERSIONS).join(', ')}`;
    throw new DroverError('INVALID_ARGUMENT', `The template has {{${placeholder}}}, but a placeholder is ${form}.`);
  }
  const convert = type === undefined ? undefined : CONVERSIONS[type];
  const path = column.split('.');

  return (row) => {
    const exact = ownProperty(row, column);
    const value = exact === undefined ? path.reduce(memberInAnyCase, row) : exact;
    const isBlank = value === undefined || value === null || (typeof value === 'string' && value.trim() === '');
    if (isBlank && optional) return undefined;
    if (value === undefined) throw missing(column, row);
    if (!convert) return value;
    if (isBlank && type !== 'text') {
      throw new DroverError('INVALID_INPUT', `"${column}" is empty. To allow that, write {{${column}|${type}?}}.`);
    }
    try {
      return convert(textOf(value), typeof value === 'string' ? decimal : 'point');
    } catch (error) {
      throw new DroverError('INVALID_INPUT', `in "${column}", ${messageOf(error)}`);
    }
  };
}

/** `Email` serves for `email`, unless that leaves a choice. */
function memberInAnyCase(parent: unknown, name: string): unknown {
  if (typeof parent !== 'object' || parent === null) return undefined;
  if (Object.hasOwn(parent, name)) return ownProperty(parent, name);
  const alike = Object.entries(parent).filter(([other]) => other.toLowerCase() === name.toLowerCase());
  return alike.length === 1 ? alike[0]?.[1] : undefined;
}

function textOf(value: unknown): string {
  if (value === undefined || value === null) return '';
  if (value instanceof Date) return value.toISOString();
  return typeof value === 'string' ? value : JSON.stringify(value);
}

function missing(column: string, row: unknown): DroverError {
  const names = typeof row === 'object' && row !== null ? Object.keys(row).map((name) => JSON.stringify(name)) : [];
  const present = names.length > 0 ? clip(names.join(', '), 300) : 'no named values';
  return new DroverError('INVALID_INPUT', `the template asks for "${column}", but the row has ${present}.`);
}
