// What the scripts that write fixtures share. Importing it starts a Redis, which `saveAndExit` stops.
import { writeFileSync } from 'node:fs';
import { setTimeout } from 'node:timers/promises';
import { toClientSettings } from '@drover/redis';
import { Engine } from '@drover/engine';
import { createAdmin } from 'drovermq';
import { Redis } from 'ioredis';
import { startRedisServer } from '../../packages/testing/src/redis-server.js';
import { NAMESPACE } from './definitions.js';
import { dumpKeys } from './snapshot.js';

// A stack would put this machine's paths in the fixture.
Error.stackTraceLimit = 0;

const server = await startRedisServer();
export const client = new Redis(server.url);
export const options = { redis: server.url, namespace: NAMESPACE, logger: false as const };
export const admin = createAdmin(options);
export const { producer } = admin;
/** For the states that last only a moment while a client is alive. */
export const engine = new Engine(toClientSettings(options));
const tasks: Record<string, { id: string; state: string }> = {};

export async function until(condition: () => Promise<unknown>) {
  while (!(await condition())) await setTimeout(10);
}

/** Lists a task in the fixture under `name`, once it is in `state`. */
export async function store(name: string, state: string, enqueued: Promise<string> | string) {
  const id = await enqueued;
  await until(async () => (await producer.get(id))?.state === state);
  tasks[name] = { id, state };
  return id;
}

/** `values` are what a test needs beside the tasks' ids. It refuses to replace a fixture. */
export async function saveAndExit(name: string, values: Record<string, unknown>): Promise<never> {
  try {
    const keys = (await dumpKeys(client)).map((command) => JSON.stringify(command)).join(',\n');
    const fields = Object.entries(values).map(([field, value]) => `"${field}": ${JSON.stringify(value)},\n`);
    const json = `{"tasks": ${JSON.stringify(tasks, null, 1)},\n${fields.join('')}"keys": [\n${keys}\n]}\n`;
    writeFileSync(new URL(`./fixtures/${name}.json`, import.meta.url), json, { flag: 'wx' });
  } finally {
    await server.stop('SIGKILL');
  }
  process.exit(0);
}
