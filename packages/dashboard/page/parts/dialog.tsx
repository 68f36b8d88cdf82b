import type { ComponentChildren } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { messageOf } from '../data/request.js';
import { createStore } from '../data/store.js';
import { refresh } from '../data/use-load.js';
import { withShortWords } from '../format.js';
import { Problem } from './layout.js';
import { announce, type Outcome } from './toasts.js';
import { endVisit, isAfterVisit } from './visit.js';

export type Answers = Record<string, string | undefined>;

export interface Work {
  /** Aborts when the dialog is closed. */
  signal: AbortSignal;
  report: (progress: string) => void;
}

export interface Question {
  title: string;
  body?: ComponentChildren;
  /** The label of the button that goes ahead. Without one, `run` starts at once. */
  verb?: string;
  danger?: boolean;
  /** Resolves with what to tell the operator. */
  run: (answers: Answers, work: Work) => Promise<Outcome | void>;
}

export const NOTHING_CHANGED = { warning: 'Nothing was changed, since no field was edited.' };

// The question is kept outside the row that asks it, since rows come and go as the page refreshes.
const asked = createStore<Question | undefined>(undefined);
const withdraw = (question: Question) => asked.get() === question && asked.set(undefined);

/** A question that comes late, after a slow count, must not appear over another view, or take another question's place. */
export function ask(question: Question): void {
  if (isAfterVisit()) throw new Error(`"${question.title}" was not asked, because you had left its view.`);
  if (asked.get()) throw new Error(`"${question.title}" was not asked, because another dialog was open.`);
  asked.set(question);
}

/** Shows the progress of long work, and lets the operator stop it. */
export function showWork(title: string, run: (work: Work) => Promise<void>): Promise<void> {
  return new Promise((resolve, reject) => {
    const question: Question = {
      title,
      run: (_, work) =>
        run(work)
          .finally(() => withdraw(question))
          .then(resolve, reject),
    };
    ask(question);
  });
}

export const answersOf = (form: HTMLFormElement): Answers =>
  Object.fromEntries([...new FormData(form)].map(([name, value]) => [name, (value as string).trim()]));

export function Dialogs() {
  useLayoutEffect(() => {
    function leave(): void {
      endVisit();
      asked.set(undefined);
    }
    addEventListener('hashchange', leave);
    return () => {
      removeEventListener('hashchange', leave);
      leave();
    };
  }, []);
  const question = asked.use();
  return question ? <Dialog key={question} question={question} /> : null;
}

function Dialog({ question }: { question: Question }) {
  const { title, body, verb, danger, run } = question;
  const dialog = useRef<HTMLDialogElement>(null);
  const working = useRef(false);
  const [closing] = useState(() => new AbortController());
  const [{ progress, problem }, setStatus] = useState<{ progress?: string; problem?: string }>({});
  const close = () => dialog.current?.close();

  useLayoutEffect(() => {
    dialog.current?.showModal();
    if (!verb) void submit({});
    return () => closing.abort();
  }, []);

  async function submit(answers: Answers): Promise<void> {
    if (working.current) return;
    working.current = true;
    const report = (text: string) => setStatus({ progress: text });
    report('Working…');
    try {
      const outcome = await run(answers, { signal: closing.signal, report });
      if (outcome) announce(outcome);
      close();
    } catch (error) {
      working.current = false;
      if (closing.signal.aborted) announce({ failure: messageOf(error) });
      else setStatus({ problem: messageOf(error) });
    }
    refresh();
  }

  return (
    <dialog ref={dialog} aria-labelledby="dialog-title" onClose={() => withdraw(question)}>
      <form
        onSubmit={(event) => {
          event.preventDefault();
          void submit(answersOf(event.currentTarget));
        }}
      >
        <h2 id="dialog-title">{withShortWords(title)}</h2>
        {body}
        {progress && <p role="status">{progress}</p>}
        {problem && <Problem>{problem}</Problem>}
        <div class="actions">
          {/* So that a second Enter on the button that asked does no harm. */}
          <button type="button" autofocus={danger} onClick={close}>
            Close
          </button>
          {verb && (
            <button class={danger ? 'danger' : 'primary'} aria-disabled={progress !== undefined}>
              {verb}
            </button>
          )}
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
