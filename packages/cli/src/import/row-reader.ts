import { extname } from 'node:path';
import { usageError } from '../failures.js';
import { plural } from '../terminal/text.js';
import type { DecimalMark } from './conversions.js';
import type { CsvOptions } from './csv-layout.js';
import { readJsonArray } from './json-array.js';
import { readJsonLines } from './json-lines.js';
import type { Row } from './row.js';
import type { Source } from './source.js';

export const FORMATS = ['csv', 'json', 'jsonl'] as const;
type Format = (typeof FORMATS)[number];

export interface RowOptions extends CsvOptions {
  format?: Format;
}

export interface RowReader {
  format: Format;
  /** From the top, each time. */
  read(): AsyncIterable<Row>;
  /** How numbers in its text are written, unless the user says. */
  decimal: DecimalMark;
  /** What it decided that the user should know. */
  remark?: string;
}

const EXTENSIONS = new Map<string, Format>([
  ['.csv', 'csv'],
  ['.tsv', 'csv'],
  ['.json', 'json'],
  ['.jsonl', 'jsonl'],
  ['.ndjson', 'jsonl'],
]);

export async function openRows(source: Source, options: RowOptions): Promise<RowReader> {
  const extension = extname(source.name).toLowerCase();
  if (/^\.(xlsx?|ods|numbers)$/.test(extension)) {
    throw usageError(`${source.name} is a workbook. Save the sheet as CSV.`);
  }
  const sample = await source.sample(options.headerLine);
  const isDescribedAsCsv = (options.delimiter ?? options.headerLine ?? options.columns) !== undefined;
  const format = options.format ?? EXTENSIONS.get(extension) ?? (isDescribedAsCsv ? 'csv' : formatOf(sample));
  if (format !== 'csv') {
    if (isDescribedAsCsv) throw usageError(`--delimiter, --header-line and --columns are for CSV, not ${format}.`);
    return { format, read: () => (format === 'json' ? readJsonArray : readJsonLines)(source.text()), decimal: 'point' };
  }

  const { findCsvLayout } = await import('./csv-layout.js');
  const { refuseNonDataRows } = await import('./csv-non-data-rows.js');
  const { readCsv } = await import('./csv.js');
  const layout = findCsvLayout(sample, options);
  const titles = layout.titleLines.length;
  return {
    format,
    read() {
      const rows = readCsv(source.exactText(), layout, options.columns);
      return options.allRows ? rows : refuseNonDataRows(rows);
    },
    decimal: layout.delimiter === ';' ? 'unsure' : 'point',
    remark:
      titles > 0
        ? `Skipped ${plural(titles, 'line')} of title above the column names on line ${layout.firstLine}.`
        : undefined,
  };
}

function formatOf(sample: string): Format {
  const first = sample.trimStart().charAt(0);
  return first === '[' ? 'json' : first === '{' ? 'jsonl' : 'csv';
}
