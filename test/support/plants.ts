import fs from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';
import type { Redis } from 'ioredis';

/** A fault put into Drover on purpose. It knows nothing of how a script is worded, only what the script does. */
export interface Plant {
  fault: string;
  /** A name such as `claim/exchange`. Without one, the fault is in every script. */
  script?: string;
  /** Calls to the functions of plants.lua. */
  lua: string;
}

const WRAPPER = fs.readFileSync(new URL('plants.lua', import.meta.url), 'utf8');
/** Where plants.lua keeps its record. */
const DATABASE = 15;

/** The script `name`, with those of the plants that are for it. */
export function withPlants(plants: Plant[], name: string, source: string): string {
  const calls = plants
    .filter(({ script = name }) => script === name)
    .map(({ fault, lua }) => `fault = ${JSON.stringify(fault)}\n${lua}`);
  const [firstLine = ''] = /^#!lua.*\n/.exec(source) ?? [];
  const body = source.slice(firstLine.length);
  return firstLine + WRAPPER.replace('--@plants', () => calls.join('\n')).replace('--@script', () => body);
}

/** From here on this process reads the engine's scripts with the plants in them. Call it before Drover is loaded. */
export function plantInThisProcess(plants: Plant[]): void {
  const read = fs.readFileSync;
  fs.readFileSync = ((path: string, encoding: 'utf8') => {
    const [, folder, file] = /\/packages\/engine\/src\/(.*)\/lua\/(.*)\.lua$/.exec(String(path)) ?? [];
    const text = read(path, encoding);
    return file && text.startsWith('#!lua') ? withPlants(plants, `${folder}/${file}`, text) : text;
  }) as typeof read;
  syncBuiltinESMExports();
}

/** Throws unless each plant has changed something on this server, and no script has failed there. Forgets both. */
export async function checkPlants(plants: Plant[], server: Redis): Promise<void> {
  const record = server.duplicate({ db: DATABASE });
  const reading = Promise.all([record.smembers('bitten'), record.smembers('errors'), record.flushdb()]);
  const [bitten, errors] = await reading.finally(() => record.disconnect());
  if (errors.length > 0) throw new Error(`A planted fault must not make a script fail: ${errors.join('; ')}`);
  const idle = plants.map(({ fault }) => fault).filter((fault) => !bitten.includes(fault));
  if (idle.length > 0) {
    throw new Error(`These planted faults never bit, so plant them in what the scripts do today: ${idle.join('; ')}`);
  }
}
