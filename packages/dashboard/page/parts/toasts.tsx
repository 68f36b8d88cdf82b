import { useLayoutEffect, useRef } from 'preact/hooks';
import { createStore } from '../data/store.js';
import { withShortWords } from '../format.js';

/** What to tell the operator. A `warning` says that the change was made, and why it falls short of what it seems. */
export type Outcome = string | { warning: string } | { failure: string };

interface Toast {
  message: string;
  tone?: 'warning' | 'bad';
}

const MOST_SHOWN = 4;
const SUCCESS_SHOWN_FOR = 6000;
/** Not for good, since what it warns of may be mended. */
const WARNING_SHOWN_FOR = 30_000;
const toasts = createStore<Toast[]>([]);
const dismiss = (toast: Toast) => toasts.set(toasts.get().filter((other) => other !== toast));

/** The latest comes first, and takes the place of one that says the same. A failure stays until it is dismissed. */
export function announce(outcome: Outcome): void {
  const toast = toToast(outcome);
  const others = toasts.get().filter(({ message }) => message !== toast.message);
  toasts.set([toast, ...others].slice(0, MOST_SHOWN));
  if (toast.tone !== 'bad') dismissLater(toast);
}

function toToast(outcome: Outcome): Toast {
  if (typeof outcome === 'string') return { message: outcome };
  return 'warning' in outcome
    ? { message: outcome.warning, tone: 'warning' }
    : { message: outcome.failure, tone: 'bad' };
}

/** Not from under the pointer: it is being read, or is about to be clicked. */
function dismissLater(toast: Toast): void {
  const delay = toast.tone ? WARNING_SHOWN_FOR : SUCCESS_SHOWN_FOR;
  setTimeout(() => (document.querySelector('.toasts:hover') ? dismissLater(toast) : dismiss(toast)), delay);
}

export function Toasts() {
  // What was said to one operator is not for the next who signs in.
  useLayoutEffect(() => toasts.set([]), []);
  const shown = toasts.use();
  const list = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => list.current?.scrollTo(0, 0), [shown[0]]);
  return (
    <div ref={list} class="toasts" role="log" aria-label="Outcomes">
      {shown.map((toast) => (
        <div key={toast} class={`notice ${toast.tone ?? ''}`}>
          <button data-acts aria-label="Dismiss" title="Dismiss" onClick={() => dismiss(toast)} />
          {withShortWords(toast.message)}
        </div>
      ))}
    </div>
  );
}
