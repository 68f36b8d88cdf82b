import { readdirSync } from 'node:fs';
import { basename } from 'node:path';
import type { Scenario } from '../harness.js';

export interface Entry extends Scenario {
  /** The URL of its module. */
  file: string;
}

const FOLDER = new URL('../scenarios/', import.meta.url);

/** The scenarios that `names` ask for, by their own name or that of their file; all of them without any. */
export async function findScenarios(names: string[]): Promise<Entry[]> {
  const files = readdirSync(FOLDER).filter((file) => file.endsWith('.ts'));
  const entries = (await Promise.all(files.sort().map((file) => load(new URL(file, FOLDER).href)))).flat();
  if (names.length === 0) return entries;

  const chosen = names.flatMap((name) => {
    const named = entries.filter((entry) => entry.name === name || basename(entry.file, '.ts') === name);
    if (named.length > 0) return named;
    throw new Error(`There is no scenario "${name}". There are: ${entries.map((entry) => entry.name).join(', ')}.`);
  });
  return [...new Set(chosen)];
}

async function load(file: string): Promise<Entry[]> {
  try {
    const { default: scenarios } = (await import(file)) as { default: Scenario[] };
    return scenarios.map((scenario) => ({ ...scenario, file }));
  } catch (error) {
    // The other files can still be measured.
    console.error(`Could not load ${basename(file)}: ${String(error)}`);
    process.exitCode = 1;
    return [];
  }
}
