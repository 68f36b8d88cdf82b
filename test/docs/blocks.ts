import { appendFileSync, mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

/** A fenced block of a Markdown page. */
export interface Block {
  language: string;
  /** Without the fence's indentation. It ends with a newline. */
  code: string;
  /** The number of the code's first line in the page. */
  line: number;
  /** The nearest heading above the block. */
  heading: string;
  /** The file that a comment on the first line names: `// tasks.ts`, `// Add to tasks.ts` or `# Dockerfile`. */
  file?: string;
  /** Whether the block goes at the end of its file. */
  adds: boolean;
}

const HEADING_OR_BLOCK = /^#+ (?<title>.*)$|^(?<indent> *)```(?<language>\w*).*\n(?<body>[^]*?)^ *```$/gm;
const FILE_COMMENT = /^(?:\/\/|#) (?<adds>Add to )?(?<file>[\w./-]*\.\w+|Dockerfile)\n/;

export function blocksIn(markdown: string): Block[] {
  const blocks: Block[] = [];
  let heading = '';
  for (const match of markdown.matchAll(HEADING_OR_BLOCK)) {
    const { title, indent, language = '', body } = match.groups!;
    heading = title ?? heading;
    if (body === undefined) continue;
    const code = body.replaceAll(new RegExp(`^${indent}`, 'gm'), '');
    const line = markdown.slice(0, match.index).split('\n').length + 1;
    const { file, adds } = FILE_COMMENT.exec(code)?.groups ?? {};
    blocks.push({ language, code, line, heading, file, adds: adds !== undefined });
  }
  return blocks;
}

/** Saves the blocks that name a file, as a reader would. */
export function saveFiles(blocks: Block[], folder: string) {
  for (const { file, code, adds } of blocks) {
    if (!file) continue;
    const path = join(folder, file);
    mkdirSync(dirname(path), { recursive: true });
    (adds ? appendFileSync : writeFileSync)(path, code);
  }
}
