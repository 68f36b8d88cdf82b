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

export const LINE_BREAK = /\r\n?|\n/g;

export function countLineBreaks(text: string): number {
  return text.match(LINE_BREAK)?.length ?? 0;
}
