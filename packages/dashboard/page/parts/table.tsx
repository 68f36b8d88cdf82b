import type { ComponentChildren } from 'preact';
import { Empty } from './layout.js';

export interface Column<Row> {
  title: string;
  cell: (row: Row) => ComponentChildren;
  /** `text` takes the width that is left, and is cut to fit. The title of `actions` is for screen readers only. */
  kind?: 'number' | 'text' | 'actions';
}

interface TableProps<Row> {
  label: string;
  rows: Row[];
  columns: Column<Row>[];
  keyOf: (row: Row) => string;
  empty: ComponentChildren;
}

export function Table<Row>({ label, rows, columns, keyOf, empty }: TableProps<Row>) {
  if (rows.length === 0) return <Empty>{empty}</Empty>;
  return (
    <div class="scrolls">
      <table aria-label={label}>
        <thead>
          <tr>
            {columns.map(({ title, kind }) => (
              <th scope="col" data-kind={kind}>
                <span class={kind === 'actions' ? 'unseen' : undefined}>{title}</span>
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row) => (
            <tr key={keyOf(row)}>
              {columns.map(({ cell, kind }) => (
                <td data-kind={kind}>{cell(row)}</td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}
