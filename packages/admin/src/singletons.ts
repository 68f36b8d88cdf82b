import { listNodes, type Engine } from '@drover/engine';
import type { Connection } from '@drover/redis';
import { createSingletonAdmin, type SingletonAdmin } from '@drover/singleton';

/** A singleton needs no worker, so its lease names a process. This finds the node, if that process has one. */
export function createSingletonAdminOn(engine: Engine, lockServers: Connection[], namespace: string): SingletonAdmin {
  const singletons = createSingletonAdmin([engine.connection, ...lockServers], namespace, engine.cipher);
  return {
    ...singletons,
    async list() {
      // Lock servers can answer while the main Redis is away.
      const unknown = (error: unknown) => (lockServers.length > 0 ? [] : Promise.reject(error));
      const [reports, nodes] = await Promise.all([singletons.list(), listNodes(engine).catch(unknown)]);
      return reports.map((report) => {
        const node = nodes.find(({ alive, host, pid }) => alive && `${host}:${pid}` === report.holder);
        return node ? { ...report, node: { id: node.id, name: node.name } } : report;
      });
    },
  };
}
