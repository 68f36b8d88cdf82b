import { checkFormatVersion, checkServer, fleetPrefix, FORMAT_KEY, type Connection } from '@drover/redis';
import { poll } from './quorum.js';

/**
 * Rejects with `INCOMPATIBLE` if the servers cannot run our scripts or would evict a lease, or if a later release has taken the namespace over:
 * its leases might not exclude ours.
 */
export async function checkFormat(servers: readonly Connection[], namespace: string, timeout?: number): Promise<void> {
  const answers = servers.map((server) =>
    server.send(async (client) => {
      await checkServer(server, namespace);
      return client.get(fleetPrefix(namespace) + FORMAT_KEY);
    }, timeout),
  );
  checkFormatVersion(namespace, Math.max(...(await poll(answers, () => true)).map(Number)));
}
