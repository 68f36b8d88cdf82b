import { headline } from '@drover/admin/api';
import type { ErrorRecord } from '@drover/core';
import { count } from '../format.js';
import { TextBlock } from './text-block.js';

/** An error with its causes and inner errors, each of which opens to its stack. */
export function Failure({ error, role = '' }: { error: ErrorRecord; role?: string }) {
  const { stack, cause, errors = [], omittedErrors } = error;
  return (
    <div class="failure">
      {stack ? (
        <details>
          <summary>{role + headline(error)}</summary>
          <TextBlock text={stack} />
        </details>
      ) : (
        <p>{role + headline(error)}</p>
      )}
      {errors.map((inner, index) => (
        <Failure error={inner} role={`Inner error ${index + 1}: `} />
      ))}
      {omittedErrors ? <p class="failure muted">and {count(omittedErrors)} more</p> : null}
      {cause && <Failure error={cause} role="Caused by " />}
    </div>
  );
}
