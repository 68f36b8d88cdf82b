import { FORMAT_VERSION, inferFormat } from '@drover/redis';
import type { Engine } from '../engine.js';
import { script } from '../scripts/script.js';

const upgrade = script<{ from: number; nodes: string[] }>('fleet/upgrade');

/** The format that the namespace has, or would get with its first write. It writes nothing. */
export async function readFormat({ record, connection, namespace }: Engine): Promise<number> {
  await record.ask({});
  return record.format ?? connection.send((client) => inferFormat(client, namespace));
}

/** Raises the namespace to the newest format. If there are `nodes`, which are live and cannot read that, it has not. */
export async function raiseFormat(engine: Engine): Promise<{ from: number; nodes: string[] }> {
  await engine.record.ask({ writes: true });
  const from = engine.record.format as number;
  const { nodes } = await engine.run(upgrade, engine.fleet, { to: FORMAT_VERSION });
  await engine.record.ask({});
  return { from, nodes };
}
