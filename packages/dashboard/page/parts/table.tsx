import type { ComponentChildren } from 'preact';
import { useHeldRows } from './hold-still.js';
import { Empty } from './layout.js';

export interface Column<Row> {
  title: string;
  cell: (row: Row) => ComponentChildren;
  /** `text` takes the width that is left. Numbers and actions never wrap. The title of `actions` is for screen readers only. */
  kind?: 'number' | 'text' | 'actions';
}

interface TableProps<Row> {
  label: string;
  rows: Row[];
  columns: Column<Row>[];
  keyOf: (row: Row) => string;
  empty: ComponentChildren;
}

/** Whatever is not a number or a button gives way, so that no name can push a column off the screen. */
function widthOf(kind: Column<never>['kind'], hasText: boolean): string {
  const most = kind === 'text' || !hasText ? 'auto' : 'max-content';
  return `minmax(${kind === 'number' || kind === 'actions' ? 'max-content' : 'min-content'}, ${most})`;
}

export function Table<Row>({ label, rows, columns, keyOf, empty }: TableProps<Row>) {
  const { held, aiming } = useHeldRows(rows, keyOf);
  if (held.length === 0) return <Empty>{empty}</Empty>;
  const hasText = columns.some(({ kind }) => kind === 'text');
  const gridTemplateColumns = columns.map(({ kind }) => widthOf(kind, hasText)).join(' ');
  return (
    <div class="scrolls" {...aiming}>
      <table aria-label={label} style={{ gridTemplateColumns }}>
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
          {held.map(({ key, row, gone }) => (
            <tr key={key} class={gone ? 'gone' : undefined} title={gone ? 'This has left the list.' : undefined}>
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
