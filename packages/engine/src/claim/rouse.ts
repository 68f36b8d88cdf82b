import type { Engine } from '../engine.js';
import type { Shard } from '../layout/shards.js';
import { script } from '../scripts/script.js';

/** What a worker must have to run a task. Only a workflow run that has begun has a version. */
export interface TaskKind {
  name: string;
  version?: number;
}

/** See claim/lua/rouse.lua. */
export interface RouseStep {
  most?: number;
  isArriving?: boolean;
  from?: number;
  to?: number;
}

interface RouseReport {
  roused: number;
  next?: RouseStep;
}

const rouse = script<RouseReport>('claim/rouse');

/** One bounded step of making ready the tasks of these kinds that other workers have put back for lack of their code or secret. */
export function rouseUnserved(
  engine: Engine,
  shard: Shard,
  kinds: readonly TaskKind[],
  step: RouseStep,
): Promise<RouseReport> {
  const sealed = engine.cipher.fingerprints.flatMap((needs) => kinds.map((kind) => ({ ...kind, needs })));
  return engine.run(rouse, shard, { ...step, kinds: [...kinds, ...sealed] });
}
