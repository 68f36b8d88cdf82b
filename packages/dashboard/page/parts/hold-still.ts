import { useLayoutEffect, useRef, useState } from 'preact/hooks';

export interface HeldRow<Row> {
  key: string;
  row: Row;
  /** It has left the list, and is shown as it last was. */
  gone: boolean;
}

/** A pointer may rest for hours on a list whose rows come and go. */
const MOST_GONE = 100;

/** The rows in the order of `before`, with new ones at the end. */
function inOrderOf<Row>(before: HeldRow<Row>[], latest: HeldRow<Row>[]): HeldRow<Row>[] {
  const rows = new Map(before.map((held) => [held.key, { ...held, gone: true }]));
  for (const held of latest) rows.set(held.key, held);
  return [...rows.values()].slice(0, Math.max(before.length, latest.length + MOST_GONE));
}

/** While the pointer or the keyboard is in the element that gets `aiming`, rows keep their places. Their cells stay live. */
export function useHeldRows<Row>(rows: Row[], keyOf: (row: Row) => string) {
  const [pointedAt, setPointedAt] = useState<Element | null>(null);
  const [focused, setFocused] = useState<Element | null>(null);
  const shown = useRef<HeldRow<Row>[]>([]);
  const latest = rows.map((row) => ({ key: keyOf(row), row, gone: false }));
  shown.current = pointedAt || focused?.isConnected ? inOrderOf(shown.current, latest) : latest;
  useAnchor(pointedAt);

  // Not on entering, which a closing dialog causes too: the row that it removed should go.
  const point = ({ target }: Event) => setPointedAt((target as Element).closest('tr'));
  const aiming = {
    onPointerMove: point,
    onWheel: point,
    onPointerLeave: () => setPointedAt(null),
    // A click leaves the focus behind, long after the operator has moved on.
    onFocusIn: ({ target }: Event) => setFocused((target as Element).closest(':focus-visible')),
    onFocusOut: ({ currentTarget, relatedTarget }: FocusEvent) => {
      if (!(currentTarget as Element).contains(relatedTarget as Node | null)) setFocused(null);
    },
  };
  return { held: shown.current, aiming };
}

/** Keeps a row where it is on the screen when what is above it grows or shrinks, as when a warning appears. */
function useAnchor(row: Element | null): void {
  const anchor = useRef({ row, middle: 0 });
  const isHeld = row !== null;

  useLayoutEffect(() => {
    anchor.current = { row, middle: row ? middleOf(row) : 0 };
  }, [row]);

  useLayoutEffect(() => {
    const main = row?.closest('main');
    if (!main) return undefined;
    let shift = 0;
    const observer = new MutationObserver(() => {
      const { row: held, middle } = anchor.current;
      if (!held?.isConnected) return;
      shift += middle - middleOf(held);
      main.style.marginTop = `${shift}px`;
    });
    observer.observe(main, { subtree: true, childList: true, characterData: true });
    // The browser's own anchoring would correct it a second time, and a page that got shorter would scroll.
    document.body.style.overflowAnchor = 'none';
    document.body.style.minHeight = `${document.body.offsetHeight}px`;
    return () => {
      observer.disconnect();
      main.style.marginTop = document.body.style.overflowAnchor = document.body.style.minHeight = '';
    };
  }, [isHeld]);
}

function middleOf(row: Element): number {
  const { top, height } = row.getBoundingClientRect();
  return top + height / 2 + scrollY;
}
