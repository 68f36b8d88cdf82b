import { createStore } from '../data/store.js';

interface Toast {
  message: string;
  failed: boolean;
}

const MOST_SHOWN = 4;
const SUCCESS_SHOWN_FOR = 6000;
const toasts = createStore<Toast[]>([]);
const dismiss = (toast: Toast) => toasts.set(toasts.get().filter((other) => other !== toast));

/** A failure stays until it is dismissed. */
export function announce(message: string, { failed = false } = {}): void {
  const toast = { message, failed };
  toasts.set([...toasts.get(), toast].slice(-MOST_SHOWN));
  if (!failed) setTimeout(() => dismiss(toast), SUCCESS_SHOWN_FOR);
}

export function Toasts() {
  return (
    <div class="toasts" role="log" aria-label="Outcomes">
      {toasts.use().map((toast) => (
        <div class={toast.failed ? 'notice bad' : 'notice'}>
          <span>{toast.message}</span>
          <button onClick={() => dismiss(toast)}>Dismiss</button>
        </div>
      ))}
    </div>
  );
}
