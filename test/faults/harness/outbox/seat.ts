import { fork, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { programOf } from '../../../support/programs.js';
import type { Orders } from './member.js';

/** A place that one process after another fills. */
export class Seat {
  readonly crashes: string[] = [];
  private child: ChildProcess | undefined;
  private launches = 0;

  constructor(private readonly orders: Orders) {}

  async start(): Promise<void> {
    const name = `${this.orders.name}.${++this.launches}`;
    const { path, execArgv } = programOf(new URL('member.ts', import.meta.url));
    const child = fork(path, [JSON.stringify({ ...this.orders, name })], { execArgv });
    this.child = child;
    const exited = once(child, 'exit').then(([code]) => {
      if (this.child !== child) return;
      this.child = undefined;
      this.crashes.push(`${name} exited with ${code}`);
    });
    await Promise.race([once(child, 'message'), exited]);
  }

  signal(signal: 'SIGSTOP' | 'SIGCONT'): void {
    this.child?.kill(signal);
  }

  async kill(): Promise<void> {
    const { child } = this;
    this.child = undefined;
    if (child?.kill('SIGKILL')) await once(child, 'exit');
  }
}
