import fs from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';

/** A fault put into Drover on purpose: text to replace in a Lua file, given by its path in the engine. */
export type Plant = [script: string, sound: string, broken: string];

const fileOf = (script: string) => new URL(`../../packages/engine/src/${script}.lua`, import.meta.url);

/** Throws for a plant that the Lua has moved away from, which would otherwise break nothing. */
export function checkPlants(plants: Plant[]): void {
  for (const [script, sound] of plants) {
    const places = fs.readFileSync(fileOf(script), 'utf8').split(sound).length - 1;
    if (places !== 1) throw new Error(`A planted fault must match once, and ${script}.lua has ${places} of: ${sound}`);
  }
}

/** From here on this process reads the broken Lua. */
export function plant(plants: Plant[]): void {
  const read = fs.readFileSync;
  fs.readFileSync = ((path: string, encoding: 'utf8') =>
    plants
      .filter(([script]) => String(path) === fileOf(script).href)
      .reduce((lua, [, sound, broken]) => lua.replace(sound, () => broken), read(path, encoding))) as typeof read;
  syncBuiltinESMExports();
}
