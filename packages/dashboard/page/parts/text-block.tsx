import { useState } from 'preact/hooks';
import { count } from '../format.js';

/** A task's data may be megabytes, which would stall the page at each refresh. */
const SHOWN_AT_FIRST = 20_000;

export function TextBlock({ text }: { text: string }) {
  const [whole, setWhole] = useState(false);
  const isCut = !whole && text.length > SHOWN_AT_FIRST;
  return (
    <>
      <pre tabIndex={0}>{isCut ? `${text.slice(0, SHOWN_AT_FIRST)}…` : text}</pre>
      {isCut && (
        <p class="footnote">
          <button onClick={() => setWhole(true)}>Show all {count(text.length)} characters</button>
        </p>
      )}
    </>
  );
}

export function JsonBlock({ value }: { value: unknown }) {
  return <TextBlock text={JSON.stringify(value, null, 2) ?? 'undefined'} />;
}
