import { DroverError, type Connection } from '@drover/core';
import { poll } from './quorum.js';

/** The number and its key are those of the engine, which this package stands without. A test holds them together. */
const FORMAT_VERSION = 1;
const formatKey = (namespace: string) => `${namespace}:fleet:{${namespace}}:format`;

/** Rejects with `INCOMPATIBLE` if a later release has taken the namespace over: its leases might not exclude ours. */
export async function checkFormat(servers: readonly Connection[], namespace: string, timeout?: number): Promise<void> {
  const answers = servers.map((server) => server.send((client) => client.get(formatKey(namespace)), timeout));
  const format = Math.max(...(await poll(answers, () => true)).map(Number));
  if (format > FORMAT_VERSION) {
    const message = `The namespace "${namespace}" holds data in format ${format}, and this version of Drover reads up to format ${FORMAT_VERSION}. Upgrade drovermq.`;
    throw new DroverError('INCOMPATIBLE', message);
  }
}
