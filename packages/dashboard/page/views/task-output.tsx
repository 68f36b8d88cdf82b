import { useLayoutEffect, useRef } from 'preact/hooks';
import type { Output } from '../data/use-live-task.js';
import { Card } from '../parts/layout.js';

const TRUNCATIONS = {
  limit: 'The output reached its limit here. The task went on without it.',
  memory: 'Redis was nearly full, so the output stops here. The task went on without it.',
  refused: 'Redis refused to store more of the output. The task went on without it.',
  dropped: "The output has been removed, to make room for newer tasks'.",
  encrypted: 'The output is encrypted with a secret that this server lacks.',
  damaged: 'Some of the encrypted output is damaged.',
};

/** What the task has emitted. It keeps to the end, unless the reader has scrolled away from there. */
export function TaskOutput({ output: { text, isClipped, truncation } }: { output: Output }) {
  const block = useRef<HTMLPreElement>(null);
  const isAtEnd = useRef(true);
  useLayoutEffect(() => {
    if (isAtEnd.current) block.current?.scrollTo({ top: block.current.scrollHeight });
  }, [text]);
  if (!text && !truncation) return null;
  return (
    <Card title="Output" note={isClipped && 'Only its end. drover task watch prints all of it.'}>
      <pre
        ref={block}
        tabIndex={0}
        onScroll={({ currentTarget: { scrollHeight, scrollTop, clientHeight } }) =>
          (isAtEnd.current = scrollHeight - scrollTop - clientHeight < 20)
        }
      >
        {text}
      </pre>
      {truncation && <p class="footnote">{TRUNCATIONS[truncation]}</p>}
    </Card>
  );
}
