import { clip } from '@drover/core';
import { parse } from 'csv-parse/sync';
import { badLine, countLineBreaks } from './row.js';

export interface CsvOptions {
  delimiter?: string;
  /** The line with the column names. What is above it is skipped. */
  headerLine?: number;
  /** The column names, for a file that has none. */
  columns?: string[];
  /** Take a row that looks like units, a total or a second header for a task too. */
  allRows?: boolean;
}

export interface CsvLayout {
  delimiter: string;
  /** Where reading starts: the line of the header, if the file has one. */
  firstLine: number;
  /** Whether the file puts spaces around its delimiters, which are then not part of the values. */
  padded: boolean;
  /** The lines above the header that were taken for a title. */
  titleLines: number[];
}

interface SampleRow {
  line: number;
  cells: string[];
}

export const HEADER_ADVICE = 'If the column names are on another line, pass --header-line.';

const DELIMITERS = [',', ';', '\t', '|'];
const SAMPLE_ROWS = 100;
/** Excel's way to name the delimiter, on the first line. */
const DELIMITER_LINE = /^"?sep=(.)"?[,;\t]*\n/i;
/** A number, date, time, amount, e-mail address or URL. */
const DATA = /^[-+$€£(]?\d[\d\s.,:/TZ+%)-]*$|\S@\S+\.|:\/\//;

export const isFilled = (cell: string) => /\S/.test(cell);

/** Works out a file's delimiter and header from its beginning. Where it could be read in two ways, it refuses. */
export function findCsvLayout(sample: string, options: CsvOptions): CsvLayout {
  const declared = DELIMITER_LINE.exec(sample)?.[1];
  const start = options.headerLine ?? (declared ? 2 : 1);
  const text = sample
    .split('\n')
    .slice(start - 1)
    .join('\n');
  const delimiter = options.delimiter ?? declared ?? findDelimiter(text, start);
  const rows = sampleRows(text, delimiter, start);
  const header = options.columns || options.headerLine ? undefined : findHeader(rows);
  const { line = start, cells = [] } = header ?? rows[0] ?? {};
  return {
    delimiter,
    firstLine: line,
    padded: cells.length > 1 && cells.slice(1).every((cell) => cell.startsWith(' ')),
    titleLines: rows.filter((row) => row.line < line).map((row) => row.line),
  };
}

/** The one that splits the most rows into the same number of cells. */
function findDelimiter(text: string, start: number): string {
  const [best, second] = DELIMITERS.map((delimiter) => {
    const rows = sampleRows(text, delimiter, start);
    const split = rows.filter(({ cells }) => cells.length > 1);
    // The wrong delimiter leaves the quotes around values inside the cells.
    const clean = split.filter(({ cells }) => !cells.some((cell) => cell.includes('"')));
    const width = usualWidth(clean);
    // A single column, in which a few values happen to hold a semicolon or a bar.
    const isStray = rows[0]?.cells.length === 1 && split.length * 2 < rows.length;
    return { delimiter, width, fitting: clean.filter(({ cells }) => cells.length === width).length, isStray };
  }).sort((a, b) => b.fitting - a.fitting || b.width - a.width);
  if (!best || best.fitting === 0) return ',';
  if (best.fitting === second?.fitting && best.width === second.width) {
    const choices = `${JSON.stringify(best.delimiter)} or ${JSON.stringify(second.delimiter)}`;
    throw badLine(start, `the delimiter could be ${choices}. Pass --delimiter.`);
  }
  return best.isStray ? ',' : best.delimiter;
}

/** The first row, unless that and those after it are plainly a title: one cell each, above a row of names. */
function findHeader(rows: SampleRow[]): SampleRow | undefined {
  const [first] = rows;
  if (!first) return undefined;
  if (first.cells[0]?.startsWith('```')) {
    throw badLine(first.line, 'this is a Markdown fence. Remove it, and the one at the end.');
  }
  const index = rows.findIndex(({ cells }) => cells.filter(isFilled).length > 1);
  const below = rows[index];
  if (below && index > 0 && isTitled(below, rows.slice(0, index), rows.slice(index + 1))) return below;

  const datum = first.cells.find((cell) => DATA.test(cell.trim()));
  if (datum !== undefined) {
    const advice = `Name the columns with --columns, or say which line has their names with --header-line.`;
    throw badLine(
      first.line,
      `expected column names, but ${JSON.stringify(clip(datum, 40))} looks like data. ${advice}`,
    );
  }
  const [text = ''] = first.cells;
  const isSetOff = /\S\s+\S/.test(text) && (rows[1]?.line ?? 0) > first.line + 1;
  if (index === -1 && (isSetOff || /^#\s|: /.test(text))) {
    throw badLine(first.line, 'this could be a title or the name of the only column. Pass --header-line.');
  }
  return first;
}

function isTitled(header: SampleRow, above: SampleRow[], below: SampleRow[]): boolean {
  const names = header.cells.filter(isFilled);
  if (below.length === 0 || names.some((name) => DATA.test(name) || name.startsWith(' '))) return false;
  if (usualWidth(below) !== header.cells.length) return false;
  // One word right above two columns is as likely a header that lacks a name.
  const isSetOff = header.line > (above.at(-1)?.line ?? 0) + 1;
  return isSetOff || names.length > 2 || above.some(({ cells }) => /\S\s+\S/.test(cells.join('')));
}

function usualWidth(rows: SampleRow[]): number {
  const widths = rows.map(({ cells }) => cells.length);
  const frequency = (width: number) => widths.filter((other) => other === width).length;
  return [...new Set(widths)].sort((a, b) => frequency(b) - frequency(a) || b - a)[0] ?? 0;
}

/** The first rows that are not blank. Faults are left for the real reading to report. */
function sampleRows(text: string, delimiter: string, start: number): SampleRow[] {
  const lenient = { relax_column_count: true, relax_quotes: true, skip_records_with_error: true };
  let next = start;
  return parse(text, { delimiter, record_delimiter: '\n', to: SAMPLE_ROWS, ...lenient })
    .map((cells) => {
      const line = next;
      next += 1 + countLineBreaks(cells.join(''));
      return { line, cells };
    })
    .filter(({ cells }) => cells.some(isFilled));
}
