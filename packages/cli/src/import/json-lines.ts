import { parseExactJson } from '@drover/admin/json';
import { messageOf } from '@drover/core';
import { badLine, MAX_ROW_SIZE, rowTooLarge, type Row } from './row.js';

export async function* readJsonLines(chunks: AsyncIterable<string>): AsyncGenerator<Row> {
  let line = 1;
  let unfinished = '';
  for await (const chunk of chunks) {
    const [first, ...others] = chunk.split('\n');
    unfinished += first;
    for (const next of others) {
      if (/\S/.test(unfinished)) yield toRow(unfinished, line);
      unfinished = next;
      line++;
    }
    if (unfinished.length > MAX_ROW_SIZE) throw rowTooLarge(line);
  }
  if (/\S/.test(unfinished)) yield toRow(unfinished, line);
}

function toRow(text: string, line: number): Row {
  try {
    // Trimming also takes the byte-order marks out of files that were joined with `cat`.
    return { line, value: parseExactJson(text.trim(), 'the line') };
  } catch (error) {
    const advice = /^\s*[[{]\s*$/.test(text) ? ' JSON Lines has one whole value on each line, as `jq -c` prints.' : '';
    throw badLine(line, messageOf(error) + advice);
  }
}
