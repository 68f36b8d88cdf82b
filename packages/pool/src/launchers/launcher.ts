import type { Stream } from '../types.js';

/** Where and how a pool's processes are started: `local()`, `ssh()` or `command()`. */
export interface Launcher {
  readonly name: string;
  /** Called at each start of a pool, for what its processes share. */
  prepare(module: string): Promise<Launch>;
}

/** It never throws, and never calls the listener before it returns. A process that cannot start is `closed`. */
export type Launch = (listener: ChannelListener) => Channel;

export interface Channel {
  /** Does nothing once the process has gone. */
  send(message: object): void;
  kill(): void;
}

export interface ChannelListener {
  message(message: object): void;
  /** What was written straight to the process's file descriptors. */
  output(stream: Stream, text: string): void;
  /** Called once, last. */
  closed(exit: Exit): void;
}

export interface Exit {
  code: number | null;
  signal: string | null;
  /** When something other than its own exit ended it. It continues a sentence about the process. */
  reason?: string;
}
