import { randomUUID } from 'node:crypto';
import { open, unlink, writeFile, type FileHandle } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Readable } from 'node:stream';
import { DroverError, invalid, messageOf } from '@drover/core';
import { badLine, countLineBreaks, MAX_ROW_SIZE } from './row.js';

const CHUNK_SIZE = 64 * 1024;

/** An input that can be read twice: once to check it, once to enqueue it. */
export class Source {
  /** How much of it the latest reading has covered, from 0 to 1. */
  progress = 0;

  private constructor(
    readonly name: string,
    private readonly file: FileHandle,
    private readonly stats: { size: number; mtimeMs: number },
    private readonly encoding: string,
  ) {}

  /** `-` is stdin. That, and any other pipe, is first copied to a temporary file. */
  static async open(path: string, encoding = 'utf-8'): Promise<Source> {
    checkEncoding(encoding);
    const name = path === '-' ? 'stdin' : path;
    try {
      let file = path === '-' ? await spool(process.stdin) : await open(path);
      if (!(await file.stat()).isFile()) file = await spool(file.createReadStream());
      return new Source(name, file, await file.stat(), encoding);
    } catch (cause) {
      throw new DroverError('INVALID_ARGUMENT', `Cannot read ${name}: ${messageOf(cause)}`, { cause });
    }
  }

  get isEmpty(): boolean {
    return this.stats.size === 0;
  }

  /** The text in chunks, with every kind of line ending as `\n`. */
  async *text(): AsyncGenerator<string> {
    for await (const chunk of this.exactText()) yield chunk.replace(/\r\n?/g, '\n');
  }

  /** The text in chunks, as it is. No CRLF is split between two. */
  async *exactText(): AsyncGenerator<string> {
    const decoder = new TextDecoder(this.encoding, { fatal: true });
    const buffer = Buffer.allocUnsafe(CHUNK_SIZE);
    let line = 1;
    let heldBack = '';
    for (let position = 0, more = true; more;) {
      const { bytesRead } = await this.file.read(buffer, 0, CHUNK_SIZE, position);
      await this.checkUnchanged(line);
      more = bytesRead > 0;
      position += bytesRead;
      this.progress = position / (this.stats.size || 1);
      let text: string;
      try {
        text = heldBack + decoder.decode(buffer.subarray(0, bytesRead), { stream: more });
      } catch {
        throw this.undecodable(buffer.subarray(0, bytesRead), line);
      }
      heldBack = more && text.endsWith('\r') ? '\r' : '';
      const chunk = heldBack ? text.slice(0, -1) : text;
      line += countLineBreaks(chunk);
      yield chunk;
    }
  }

  /** The beginning, to some way past `line`: enough to tell the format and the layout. */
  async sample(line = 0): Promise<string> {
    let sample = '';
    for await (const text of this.text()) {
      sample += text;
      if (sample.length > MAX_ROW_SIZE || (/\S/.test(text) && countLineBreaks(sample) >= line)) break;
    }
    return sample;
  }

  close(): Promise<void> {
    return this.file.close();
  }

  private async checkUnchanged(line: number): Promise<void> {
    const { size, mtimeMs } = await this.file.stat();
    if (size !== this.stats.size || mtimeMs !== this.stats.mtimeMs) {
      throw badLine(line, 'the file changed while it was being read.');
    }
  }

  private undecodable(chunk: Buffer, firstLine: number): DroverError {
    // A later chunk may begin in the middle of a character, which is not the fault.
    const fault = chunk.toString().indexOf('\ufffd', firstLine > 1 ? 3 : 0);
    const line = firstLine + countLineBreaks(chunk.toString().slice(0, Math.max(0, fault)));
    const advice = 'Save the file as UTF-8, or name its encoding: --encoding windows-1252, --encoding utf-16le.';
    return badLine(line, `this is not ${this.encoding} text. ${advice}`);
  }
}

async function spool(stream: Readable): Promise<FileHandle> {
  const path = join(tmpdir(), `drover-${randomUUID()}`);
  const file = await open(path, 'wx+', 0o600);
  // Without a name it goes when the process does, however that ends.
  await unlink(path);
  await writeFile(file, stream);
  return file;
}

function checkEncoding(encoding: string): void {
  try {
    new TextDecoder(encoding);
  } catch {
    throw invalid('--encoding', 'the name of an encoding, such as utf-8, utf-16le or windows-1252', encoding);
  }
}
