import type { TimelineStep } from '@drover/admin';
import { useState } from 'preact/hooks';
import { api } from '../data/api.js';
import { useLoad } from '../data/use-load.js';
import { count, visibly } from '../format.js';
import { Unopened } from '../parts/hidden-data.js';
import { Loaded } from '../parts/loaded.js';
import { JsonBlock, TextBlock } from '../parts/text-block.js';

const ONE_LINE = 100;

/** A short result in a line. A longer one opens, and one that the timeline left out is fetched then. */
export function StepResult({ id, step: { path, result, resultSize, unopened } }: { id: string; step: TimelineStep }) {
  const [isOpen, setOpen] = useState(false);
  if (unopened?.result) return <Unopened why={unopened.result} />;
  if (result === undefined && resultSize === undefined) return null;
  const line = JSON.stringify(result) ?? '';
  if (resultSize === undefined && line.length <= ONE_LINE) return <code>{visibly(line)}</code>;
  return (
    <details class="result" onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
      <summary>
        {resultSize !== undefined && `A result of ${count(Math.ceil(resultSize / 1024))} KB`}
        {resultSize === undefined && (isOpen ? 'Result' : <code>{visibly(line.slice(0, 3 * ONE_LINE))}</code>)}
      </summary>
      {isOpen && (resultSize === undefined ? <Value value={result} /> : <Fetched id={id} step={path} />)}
    </details>
  );
}

function Fetched({ id, step }: { id: string; step: string }) {
  const load = useLoad(`${id} ${step}`, (signal) => api.data(id, signal, step));
  return (
    <Loaded load={load} what="the result">
      {({ data }) => <Value value={data} />}
    </Loaded>
  );
}

/** Text, such as a draft to approve, is shown to be read: with its line breaks, and without escapes. */
function Value({ value }: { value: unknown }) {
  return typeof value === 'string' ? <TextBlock text={value} /> : <JsonBlock value={value} />;
}
