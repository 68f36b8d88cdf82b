import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { extname, join } from 'node:path';
import { text } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import { createAdmin } from 'drovermq';
import { payload, type Contender, type Scenario } from '../harness.js';

const library = import.meta.resolve('drovermq');
const BIN = fileURLToPath(new URL(`../../cli/src/bin${extname(library)}`, library));
/** Run from source, the figure includes the TypeScript loader. */
const NODE_FLAGS = BIN.endsWith('.ts') ? process.execArgv : [];
const REPORT_PEAK = `data:text/javascript,process.on('exit',()=>console.error('peak',process.resourceUsage().maxRSS))`;

const csvRow = (index: number) => {
  const { to, template, order } = payload(index);
  return `${index},${to},${template},${order.id},${order.total},${order.currency}\n`;
};

export default [
  {
    name: 'import',
    title: 'drover enqueue --file, peak memory of the process',
    size: 1_000_000,
    maxRounds: 1,
    contenders: {
      csv: importing('rows.csv', csvRow, 'index,to,template,order,total,currency\n'),
      jsonl: importing('rows.jsonl', (index) => `${JSON.stringify(payload(index))}\n`),
      json: importing('rows.json', (index) => `${index > 0 ? ',' : ''}${JSON.stringify(payload(index))}`, '[', ']'),
    },
    targets: ['csv', 'jsonl', 'json'].map((of) => ({ of, figure: 'peak MB', atMost: 200 })),
  },
] satisfies Scenario[];

function importing(name: string, row: (index: number) => string, head = '', tail = ''): Contender {
  function* content(rows: number): Generator<string> {
    yield head;
    for (let from = 0; from < rows; from += 1000) {
      yield Array.from({ length: Math.min(1000, rows - from) }, (_, offset) => row(from + offset)).join('');
    }
    yield tail;
  }

  return async (run) => {
    const folder = await mkdtemp(join(tmpdir(), 'drover-bench-'));
    const admin = createAdmin({ redis: run.options.redis });
    try {
      await writeFile(join(folder, name), content(run.size));
      const args = ['enqueue', 'mail', '--queue', 'import', '--file', join(folder, name), '--redis', run.options.redis];
      const startedAt = performance.now();
      const child = spawn(process.execPath, [...NODE_FLAGS, '--import', REPORT_PEAK, BIN, ...args], {
        stdio: ['ignore', 'ignore', 'pipe'],
      });
      const [stderr, [code]] = await Promise.all([text(child.stderr), once(child, 'close')]);
      run.record('rate', (run.size * 1000) / (performance.now() - startedAt));
      assert.equal(code, 0, stderr);
      assert.equal((await admin.queues.get('import'))?.counts.waiting, run.size);
      run.record('peak MB', (Number(/peak (\d+)\s*$/.exec(stderr)?.[1]) * 1024) / 1e6);
    } finally {
      await admin.close();
      await rm(folder, { recursive: true });
    }
  };
}
