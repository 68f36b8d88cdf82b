import type { ComponentChildren } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { messageOf } from '../data/request.js';
import { createStore } from '../data/store.js';
import { refresh } from '../data/use-load.js';
import { announce } from './toasts.js';

export type Answers = Record<string, string | undefined>;

export interface Question {
  title: string;
  body?: ComponentChildren;
  /** The label of the button that goes ahead. */
  verb: string;
  danger?: boolean;
  /** Resolves with what to tell the operator. `signal` aborts when the dialog is closed. */
  run: (answers: Answers, dialog: { signal: AbortSignal; report: (progress: string) => void }) => Promise<string>;
}

// Apart from the rows that ask, which come and go as the page refreshes.
const asked = createStore<Question | undefined>(undefined);

/** A question that comes late, after a slow count, must not take the place of the one that the operator is answering. */
export function ask(question: Question): void {
  if (asked.get()) throw new Error(`"${question.title}" was not asked, because another dialog was open.`);
  asked.set(question);
}

export const answersOf = (form: HTMLFormElement): Answers =>
  Object.fromEntries([...new FormData(form)].map(([name, value]) => [name, (value as string).trim()]));

export function Dialogs() {
  const question = asked.use();
  return question ? <Dialog {...question} /> : null;
}

function Dialog({ title, body, verb, danger, run }: Question) {
  const dialog = useRef<HTMLDialogElement>(null);
  const [closing] = useState(() => new AbortController());
  const [{ progress, problem }, setStatus] = useState<{ progress?: string; problem?: string }>({});

  useLayoutEffect(() => {
    dialog.current?.showModal();
    return () => closing.abort();
  }, []);

  async function submit(form: HTMLFormElement): Promise<void> {
    const report = (text: string) => setStatus({ progress: text });
    report('Working…');
    try {
      announce(await run(answersOf(form), { signal: closing.signal, report }));
      dialog.current?.close();
    } catch (error) {
      if (closing.signal.aborted) announce(messageOf(error), { failed: true });
      else setStatus({ problem: messageOf(error) });
    }
    refresh();
  }

  return (
    <dialog ref={dialog} aria-labelledby="dialog-title" onClose={() => asked.set(undefined)}>
      <form
        onSubmit={(event) => {
          event.preventDefault();
          if (!progress) void submit(event.currentTarget);
        }}
      >
        <h2 id="dialog-title">{title}</h2>
        {body}
        {progress && <p role="status">{progress}</p>}
        {problem && (
          <p class="notice bad" role="alert">
            {problem}
          </p>
        )}
        <div class="actions">
          <button type="button" onClick={() => dialog.current?.close()}>
            Close
          </button>
          <button class={danger ? 'danger' : 'primary'} aria-disabled={progress !== undefined}>
            {verb}
          </button>
        </div>
      </form>
    </dialog>
  );
}

interface FieldProps {
  label: string;
  name: string;
  value?: string | number;
  placeholder?: string;
  /** Makes it a field for whole numbers. */
  min?: number;
}

export function Field({ label, name, value, placeholder, min }: FieldProps) {
  const common = { name, placeholder, defaultValue: String(value ?? ''), autocomplete: 'off' };
  return (
    <label>
      {label}
      {min === undefined ? <input type="text" {...common} /> : <input type="number" min={min} {...common} />}
    </label>
  );
}
