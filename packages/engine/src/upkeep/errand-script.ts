import { createHash } from 'node:crypto';
import type { RedisClient } from '@drover/redis';
import { composeScript } from '../scripts/compose.js';
import { resendIfUnknown, serverOf } from '../scripts/script.js';

export interface ScriptCall {
  /** Lua that may run when Redis is full. */
  source: string;
  keys: string[];
  values: (string | number | Buffer)[];
}

/** A script with other flags is left a syntax error, since it must not run with ours. */
const FLAGS = /^#!lua flags=(allow-oom|no-writes)\b.*/;

/** errands.lua, with every script that it has been asked to run. So after a few calls its text no longer changes. */
export class ErrandScript {
  private sources: string[] = [];
  private text = '';
  private sha = '';

  /** Returns what errands.lua does. */
  async run(client: RedisClient, calls: readonly ScriptCall[]): Promise<[reply?: unknown][]> {
    for (const { source } of calls) if (!this.sources.includes(source)) this.include(source);
    const { sources, text, sha } = this;
    const keys = calls.flatMap((call) => call.keys);
    const values = calls.flatMap((call) => [
      sources.indexOf(call.source) + 1,
      call.keys.length,
      call.values.length,
      ...call.values,
    ]);
    const server = serverOf(client, keys[0] as string);
    const send = (command: string, script: string) =>
      server.callBuffer(command, [script, keys.length, ...keys, ...values]) as Promise<[unknown?][]>;
    return send('evalsha', sha).catch((error: unknown) => resendIfUnknown(error, () => send('eval', text)));
  }

  private include(source: string): void {
    // Sorted, so that a fleet's workers leave few versions in Redis's cache.
    this.sources = [...this.sources, source].sort();
    const functions = this.sources.map((each) => `function(KEYS, ARGV)${each.replace(FLAGS, '')}\nend,\n`).join('');
    this.text = `#!lua flags=allow-oom\n${composeScript('upkeep/errands').replace('--@scripts', () => functions)}`;
    this.sha = createHash('sha1').update(this.text).digest('hex');
  }
}
