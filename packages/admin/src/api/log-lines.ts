import type { LogLine } from '@drover/core';

/** A task's log for a person. A line's time may have come through JSON. */
export function formatLog(lines: (Omit<LogLine, 'at'> & { at?: Date | string })[] = []): string {
  return lines
    .map(({ at, attempt, text }) => (at ? `${new Date(at).toJSON()}  attempt ${attempt}  ${text}` : text))
    .join('\n');
}
