export const figure = (value: number) => Math.round(value).toLocaleString('en');

export function printTable(rows: string[][]): void {
  const width = (column: number) => Math.max(...rows.map((row) => row[column]?.length ?? 0));
  const pad = (cell: string, column: number) => (column ? cell.padStart(width(column)) : cell.padEnd(width(column)));
  console.log(`\n${rows.map((row) => row.map(pad).join('  ')).join('\n')}`);
}
