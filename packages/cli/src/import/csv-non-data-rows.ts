import { isFilled } from './csv-layout.js';
import { badLine, type Row } from './row.js';

const TOTAL = /^\s*((grand |sub-?)?totals?|sum):?\s*$/i;
const NUMBER = /^\s*[-+]?\d[\d.,]*\s*$/;
const UNIT = /^\D{0,8}$/;
const ADVICE = 'Remove it, or pass --all-rows if it is a task.';

/** Refuses the rows that a spreadsheet has for its reader, and that would each become a task: units, totals, a second header. */
export async function* refuseNonDataRows(rows: AsyncIterable<Row>): AsyncGenerator<Row> {
  const top: Row[] = [];
  let last: Row | undefined;
  for await (const row of rows) {
    if (top.length < 3 && top.push(row) === 3 && top[0] && isUnits(top.map(cellsOf))) {
      throw badLine(top[0].line, `this row seems to hold the units of the columns. ${ADVICE}`);
    }
    if (isHeader(row)) throw badLine(row.line, `this row repeats the column names. ${ADVICE}`);
    yield (last = row);
  }
  if (last && last !== top[0] && isTotal(cellsOf(last))) {
    throw badLine(last.line, `the last row seems to be a total. ${ADVICE}`);
  }
}

function cellsOf({ value }: Row): string[] {
  return Object.values(value as Record<string, string>);
}

function isHeader({ value }: Row): boolean {
  return Object.entries(value as Record<string, string>).every(([name, cell]) => name === cell.trim());
}

/** It has only short words or signs, and only above numbers. */
function isUnits([first = [], ...below]: string[][]): boolean {
  const isAboveNumbers = (column: number) => below.every((cells) => NUMBER.test(cells[column] ?? ''));
  const filled = [...first.keys()].filter((column) => isFilled(first[column] ?? ''));
  return (
    first.every((cell) => UNIT.test(cell)) &&
    filled.some(isAboveNumbers) &&
    filled.every((column) => isAboveNumbers(column) || first[column] === '-')
  );
}

function isTotal(cells: string[]): boolean {
  const words = cells.filter((cell) => /\p{L}/u.test(cell));
  return words.length === 1 && TOTAL.test(words[0] ?? '') && cells.some((cell) => /\d/.test(cell));
}
