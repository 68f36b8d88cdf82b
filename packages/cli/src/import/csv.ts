import { pipeline } from 'node:stream';
import { clip } from '@drover/core';
import { CsvError, parse } from 'csv-parse';
import { plural } from '../terminal/text.js';
import { HEADER_ADVICE, isFilled, type CsvLayout } from './csv-layout.js';
import { badLine, countLineBreaks, LINE_BREAK, MAX_ROW_SIZE, rowTooLarge, type Row } from './row.js';

const QUOTING = 'Put the whole value in quotes, and double the quotes inside it.';

/** Each row as an object of text values, under the names in the header or in `columns`. */
export async function* readCsv(
  chunks: AsyncIterable<string>,
  layout: CsvLayout,
  columns?: string[],
): AsyncGenerator<Row> {
  const parser = parse({
    delimiter: layout.delimiter,
    record_delimiter: ['\r\n', '\n', '\r'],
    trim: layout.padded,
    relax_column_count: true,
    max_record_size: MAX_ROW_SIZE,
    // A fault takes its place among the rows. As a stream error it would overtake those before it, and lose its line.
    skip_records_with_error: true,
    on_skip: (error) => void parser.push(error),
  });
  // A failure to read destroys the parser with its error, which the loop below then throws.
  pipeline(fromLine(chunks, layout.firstLine), parser, () => {});

  let header = columns && new Header(columns, undefined);
  let next = layout.firstLine;
  for await (const cells of parser as AsyncIterable<string[] | CsvError>) {
    const line = next;
    if (cells instanceof CsvError) throw explain(cells, line);
    next = cells.reduce((sum, cell) => sum + countLineBreaks(cell), line + 1);
    if (!cells.some(isFilled)) continue;
    if (header) yield { line, value: header.label(cells, line) };
    else header = new Header(cells, line);
  }
}

class Header {
  private readonly names: string[];
  /** Spreadsheets add empty columns at the end, which a row need not have. */
  private readonly width: number;

  constructor(
    cells: string[],
    private readonly line: number | undefined,
  ) {
    this.names = cells.map((cell) => cell.trim());
    this.width = this.names.findLastIndex(isFilled) + 1;
    const seen = new Set<string>();
    for (const name of this.names.filter(isFilled)) {
      if (name.includes('\0')) {
        throw badLine(line ?? 1, 'this is not CSV text. Save it as CSV in UTF-8, or pass --encoding.');
      }
      if (seen.has(name)) {
        throw badLine(line ?? 1, `two columns are named ${JSON.stringify(clip(name, 40))}. Rename one.`);
      }
      seen.add(name);
    }
  }

  label(cells: string[], line: number): Record<string, string> {
    if (cells.length < this.width || cells.findLastIndex(isFilled) >= this.names.length) throw this.misfit(cells, line);

    const entries: [string, string][] = [];
    for (const [index, cell] of cells.entries()) {
      const name = this.names[index];
      if (name) entries.push([name, cell]);
      else if (isFilled(cell)) {
        throw badLine(line, `column ${index + 1} has a value, but no name ${this.where}. ${HEADER_ADVICE}`);
      }
    }
    return Object.fromEntries(entries);
  }

  private get where(): string {
    return this.line === undefined ? 'in --columns' : `on line ${this.line}`;
  }

  private misfit(cells: string[], line: number): Error {
    const counts = `the row has ${plural(cells.length, 'value')}, for ${plural(this.width, 'column name')} ${this.where}.`;
    const quoting = cells.length > this.width ? ' A value with the delimiter in it needs quotes.' : '';
    return badLine(line, `${counts}${quoting} ${HEADER_ADVICE}`);
  }
}

function explain(error: CsvError, line: number): Error {
  switch (error.code) {
    case 'CSV_MAX_RECORD_SIZE':
      return rowTooLarge(line);
    case 'CSV_QUOTE_NOT_CLOSED':
      return badLine(line, 'a quote is opened and never closed.');
    case 'INVALID_OPENING_QUOTE':
      return badLine(line, `there is a quote in the middle of a value. ${QUOTING}`);
    default:
      return badLine(line, `a quoted value is not closed, or goes on after its closing quote. ${QUOTING}`);
  }
}

/** A title need not be valid CSV, so the parser never sees it. */
async function* fromLine(chunks: AsyncIterable<string>, firstLine: number): AsyncGenerator<string> {
  let line = 1;
  for await (const chunk of chunks) {
    let start = 0;
    for (const { 0: ending, index } of line < firstLine ? chunk.matchAll(LINE_BREAK) : []) {
      start = index + ending.length;
      if (++line === firstLine) break;
    }
    if (line === firstLine) yield chunk.slice(start);
  }
}
