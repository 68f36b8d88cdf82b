import { parseExactJson } from '@drover/admin/json';
import { messageOf } from '@drover/core';
import { badLine, MAX_ROW_SIZE, rowTooLarge, type Row } from './row.js';

const LINES_ADVICE = 'If the file has one JSON value on each line, pass --format jsonl.';

export async function* readJsonArray(chunks: AsyncIterable<string>): AsyncGenerator<Row> {
  const splitter = new ArraySplitter();
  for await (const chunk of chunks) yield* splitter.feed(chunk);
  splitter.end();
}

/** Finds where each element of an array ends, so that `JSON.parse` never needs more than one of them. */
class ArraySplitter {
  private place: 'before' | 'first' | 'next' | 'element' | 'after' = 'before';
  private line = 1;
  private elementLine = 1;
  /** What earlier chunks held of the current element. */
  private head = '';
  private depth = 0;
  private inString = false;
  private escaped = false;

  *feed(chunk: string): Generator<Row> {
    let start = 0;
    for (let at = 0; at < chunk.length; at++) {
      const character = chunk.charAt(at);
      if (this.place !== 'element' && this.startsElement(character)) start = at;
      if (this.place === 'element' && this.endsElement(character)) {
        yield this.toRow(this.head + chunk.slice(start, at));
        this.head = '';
        this.place = character === ',' ? 'next' : 'after';
      }
      if (character === '\n') this.line++;
    }
    if (this.place === 'element') this.head += chunk.slice(start);
    if (this.head.length > MAX_ROW_SIZE) throw rowTooLarge(this.elementLine);
  }

  end(): void {
    if (this.place === 'before' || this.place === 'after') return;
    throw badLine(this.elementLine, 'the file ends before the array does. Is it cut short, or a bracket left open?');
  }

  private startsElement(character: string): boolean {
    if (character === ' ' || character === '\n' || character === '\t') return false;
    if (this.place === 'after') throw badLine(this.line, `there is more after the end of the array. ${LINES_ADVICE}`);
    if (this.place === 'before') {
      if (character !== '[') {
        throw badLine(this.line, `expected an array, with an element for each task. ${LINES_ADVICE}`);
      }
      this.place = 'first';
    } else if (character === ']' && this.place === 'first') {
      this.place = 'after';
    } else if (character === ']' || character === ',') {
      throw badLine(this.line, `there is a comma too many before "${character}".`);
    } else {
      this.place = 'element';
      this.elementLine = this.line;
    }
    return this.place === 'element';
  }

  private endsElement(character: string): boolean {
    if (this.inString) {
      if (character === '\n') throw badLine(this.line, 'a string has no closing quote.');
      this.inString = this.escaped || character !== '"';
      this.escaped = !this.escaped && character === '\\';
    } else if (character === '"') {
      this.inString = true;
    } else if (character === '[' || character === '{') {
      this.depth++;
    } else if (this.depth === 0) {
      return character === ',' || character === ']';
    } else if (character === ']' || character === '}') {
      this.depth--;
    }
    return false;
  }

  private toRow(text: string): Row {
    try {
      return { line: this.elementLine, value: parseExactJson(text, 'the element that starts here') };
    } catch (error) {
      throw badLine(this.elementLine, messageOf(error));
    }
  }
}
