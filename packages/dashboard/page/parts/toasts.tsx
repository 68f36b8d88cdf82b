import { createStore } from '../data/store.js';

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

/** A failure stays until it is dismissed. */
export function announce(outcome: Outcome): void {
  const toast = toToast(outcome);
  toasts.set([...toasts.get(), toast].slice(-MOST_SHOWN));
  if (toast.tone !== 'bad') dismissLater(toast);
}

function toToast(outcome: Outcome): Toast {
  if (typeof outcome === 'string') return { message: outcome };
  return 'warning' in outcome
    ? { message: outcome.warning, tone: 'warning' }
    : { message: outcome.failure, tone: 'bad' };
}

/** Not from under the pointer, whose click would then reach a button that it covered. */
function dismissLater(toast: Toast): void {
  const delay = toast.tone ? WARNING_SHOWN_FOR : SUCCESS_SHOWN_FOR;
  setTimeout(() => (document.querySelector('.toasts:hover') ? dismissLater(toast) : dismiss(toast)), delay);
}

export function Toasts() {
  return (
    <div class="toasts" role="log" aria-label="Outcomes">
      {toasts.use().map((toast) => (
        <div class={`notice ${toast.tone ?? ''}`}>
          <span>{toast.message}</span>
          <button data-acts onClick={() => dismiss(toast)}>
            Dismiss
          </button>
        </div>
      ))}
    </div>
  );
}
