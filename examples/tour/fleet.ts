// The processes behind the tour, started as you would start them yourself: `drover dev` and two `drover worker`s.
import { spawn, type ChildProcess } from 'node:child_process';
import { EventEmitter, once } from 'node:events';
import { extname } from 'node:path';
import { createInterface } from 'node:readline';
import type { Readable } from 'node:stream';
import { fileURLToPath } from 'node:url';

/** One line of a process's JSON log. */
export type LogLine = { from: string; msg: string } & Record<string, unknown>;

const library = import.meta.resolve('drovermq');
const BIN = fileURLToPath(new URL(`../../cli/src/bin${extname(library)}`, library));
const NODE_FLAGS = BIN.endsWith('.ts') ? process.execArgv : [];
/** If the tour is killed, its processes learn of it when their channel to it closes. */
const END_WITH_PARENT = `data:text/javascript,process.on('disconnect',()=>process.kill(process.pid))`;
const TASKS = fileURLToPath(new URL('tasks.ts', import.meta.url));
const WORKERS = ['worker-1', 'worker-2'];

export class Fleet extends EventEmitter<{ line: [LogLine]; died: [name: string] }> {
  redis = process.env.REDIS_URL;
  dashboard = '';
  private readonly children: { name: string; child: ChildProcess; closed: Promise<unknown> }[] = [];
  private stopping = false;

  async start(): Promise<void> {
    void this.next(({ msg }) => msg === 'private Redis started').then(({ url }) => (this.redis = String(url)));
    this.run('dev', ['dev', '--redis-port', '0']);
    this.dashboard = String((await this.next(({ msg }) => msg === 'ready')).dashboard);

    for (const name of WORKERS) this.run(name, ['worker', TASKS, '--name', name, '--shutdown-timeout', '5s']);
    await Promise.all(WORKERS.map((name) => this.next(({ from, msg }) => from === name && msg === 'worker started')));
  }

  /** The next log line that matches. */
  next(matches: (line: LogLine) => boolean): Promise<LogLine> {
    return new Promise((resolve) => {
      const listener = (line: LogLine) => {
        if (!matches(line)) return;
        this.off('line', listener);
        resolve(line);
      };
      this.on('line', listener);
    });
  }

  /** The workers first, so that Redis is still there for them to drain into. */
  async stop(): Promise<void> {
    this.stopping = true;
    for (const group of [this.children.slice(1), this.children.slice(0, 1)]) {
      for (const { child } of group) child.kill('SIGTERM');
      await Promise.all(group.map(({ closed }) => closed));
    }
  }

  private run(name: string, args: string[]): void {
    if (this.stopping) return;
    // The tour has its own settings, and its own process groups, so that Ctrl-C stops things in order.
    const inherited = Object.entries(process.env).filter(([key]) => !/^DROVER_(?!PORT$|REDIS_SERVER$)/.test(key));
    const child = spawn(process.execPath, [...NODE_FLAGS, '--import', END_WITH_PARENT, BIN, ...args], {
      env: { ...Object.fromEntries(inherited), REDIS_URL: this.redis },
      stdio: ['ignore', 'pipe', 'inherit', 'ipc'],
      detached: true,
    });

    createInterface({ input: child.stdout as Readable }).on('line', (text) => {
      this.emit('line', {
        ...(text.startsWith('{') ? JSON.parse(text) : { level: 'printed', msg: text.trim() }),
        from: name,
      });
    });
    const closed = once(child, 'close').then(() => this.stopping || this.emit('died', name));
    this.children.push({ name, child, closed });
  }
}
