import { clip } from '@drover/core';
import stringWidth from 'string-width';
import { formatNumber, formatRelative, paint, printable, printableLines, type Style } from './text.js';

type Plain = string | number | boolean | Date | null | undefined;

/** Colour travels beside the text, so that the text itself can always be escaped. */
export type Cell = Plain | { value: Plain; style: Style | undefined };

const MAX_CELL = 160;

export function styled(style: Style | undefined | false, value: Plain): Cell {
  return { value, style: style || undefined };
}

/** `columns` are by heading. Numbers are aligned right. An empty cell is a dash, so that `awk` still counts it. */
export function formatTable<Row>(rows: readonly Row[], columns: Record<string, (row: Row) => Cell>): string {
  const rendered = Object.entries(columns).map(([heading, cellOf], index, all) => {
    const cells = [styled('bold', heading.toUpperCase()), ...rows.map(cellOf)].map(unwrap);
    const texts = cells.map(({ value }) => printable(clip(textOf(value), MAX_CELL)));
    const widths = texts.map((text) => stringWidth(text));
    const widest = widths.reduce((a, b) => Math.max(a, b));
    const numeric = cells.some(({ value }) => typeof value === 'number');
    return texts.map((text, row) => {
      const padding = ' '.repeat(widest - (widths[row] ?? 0));
      const painted = paint(cells[row]?.style, text);
      return numeric ? padding + painted : painted + (index < all.length - 1 ? padding : '');
    });
  });
  const lines = Array.from({ length: rows.length + 1 }, (_, row) => rendered.map((column) => column[row]).join('  '));
  return lines.join('\n');
}

/** One thing's properties, a line each. Those without a value are left out. */
export function formatDetails(details: Record<string, Cell>): string {
  const present = Object.entries(details)
    .map(([label, cell]) => ({ label, ...unwrap(cell) }))
    .filter(({ value }) => value !== undefined && value !== '');
  const width = Math.max(...present.map(({ label }) => label.length)) + 2;
  return present
    .map(({ label, value, style }) => {
      const text = value instanceof Date ? `${value.toISOString()} (${formatRelative(value)})` : textOf(value);
      return (
        paint('bold', label.padEnd(width)) +
        paint(style, printableLines(text).replaceAll('\n', `\n${' '.repeat(width)}`))
      );
    })
    .join('\n');
}

/** A heading over a table or details, which have escaped their own text. */
export function formatSection(heading: string, body: string): string {
  return `\n${paint('bold', heading)}\n${body.replace(/^(?=.)/gm, '  ')}`;
}

function unwrap(cell: Cell): { value: Plain; style?: Style } {
  return typeof cell === 'object' && cell !== null && 'value' in cell ? cell : { value: cell };
}

function textOf(value: Plain): string {
  if (value === undefined || value === null || value === '') return '-';
  if (value instanceof Date) return formatRelative(value);
  if (typeof value === 'boolean') return value ? 'yes' : 'no';
  return typeof value === 'number' ? formatNumber(value) : value;
}
