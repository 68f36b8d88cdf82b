import { DroverError } from '@drover/core';
import { listNodes, raiseFormat, type Engine } from '@drover/engine';
import { FORMAT_VERSION } from '@drover/redis';
import type { Upgrade } from './api/admin.js';
import { nameNodes } from './nodes.js';

export async function upgrade(engine: Engine): Promise<Upgrade> {
  const { from, nodes } = await raiseFormat(engine);
  if (nodes.length === 0) {
    if (from < FORMAT_VERSION) engine.logger.info({ from, to: FORMAT_VERSION }, 'namespace upgraded');
    return { from, to: FORMAT_VERSION };
  }
  const named = nameNodes((await listNodes(engine)).filter(({ id }) => nodes.includes(id)));
  const problem = `The namespace stays in format ${from}, because live nodes of version 0.1 cannot read format ${FORMAT_VERSION}: ${named}.`;
  throw new DroverError('CONFLICT', `${problem} Replace or stop them, and upgrade again.`);
}
