import { DEFAULT_MAX_DATA_SIZE, DroverError } from '@drover/core';

/** One record of the input, and the line on which it starts. */
export interface Row {
  line: number;
  value: unknown;
}

/** No row can be larger than a task's data, so no reader holds more than this of one. */
export const MAX_ROW_SIZE = DEFAULT_MAX_DATA_SIZE;

export function badLine(line: number, problem: string): DroverError {
  return new DroverError('INVALID_INPUT', `line ${line}: ${problem}`);
}

export function rowTooLarge(line: number): DroverError {
  return badLine(line, `the row is larger than the limit of ${MAX_ROW_SIZE} bytes. Is a quote or bracket left open?`);
}

export function countLineBreaks(text: string): number {
  let count = 0;
  for (let at = text.indexOf('\n'); at !== -1; at = text.indexOf('\n', at + 1)) count++;
  return count;
}
