import { isIP, Socket } from 'node:net';
import { checkServerIdentity, type ConnectionOptions } from 'node:tls';
import { areTimersFake, runFakeTicksWhile, startTimer, withRealTicks } from '@drover/core';
import type { Cluster, Redis } from 'ioredis';
import type { CredentialSource } from './credentials.js';

/** What each connection of a client is opened with, beyond what ioredis's options can say. */
export interface Handshake {
  credentials?: CredentialSource;
  /** The host names under which the cluster that it belongs to was given. */
  clusterNames?: string[];
}

/** The parts of an ioredis client that open its socket. It has no hook between a reconnect and its AUTH. */
interface Internals {
  connector: { connecting: boolean; firstError?: Error; connect(...args: unknown[]): Promise<Socket> };
  condition: { auth?: string | [string, string] };
  setStatus(...args: unknown[]): void;
  /** Set while a reconnect is due. */
  reconnectTimeout: NodeJS.Timeout | null;
}

/** ioredis waits for a tick to connect and for a timer to reconnect, and a test's fake timers would give it neither. */
function connectInRealTime(client: Redis | Cluster): void {
  const internals = client as unknown as Internals;
  internals.setStatus = withRealTicks(internals.setStatus.bind(client));
  const { connector } = internals as Partial<Internals>;
  if (connector) connector.connect = withRealTicks(connector.connect.bind(connector));
  client.on('connecting', () => runFakeTicksWhile(() => client.status === 'connecting' || client.status === 'connect'));
  client.on('reconnecting', (delay: number = 0) => {
    const [due, clearFake] = [internals.reconnectTimeout, clearTimeout];
    if (!areTimersFake() || !due) return;
    startTimer(delay, () => {
      if (internals.reconnectTimeout !== due) return;
      clearFake(due);
      internals.reconnectTimeout = null;
      client.connect().catch(() => {});
    });
  });
}

/** Makes every connect of `client` name its server, and sign in with credentials of that moment. */
export function prepareHandshakes(client: Redis, { credentials, clusterNames = [] }: Handshake): Redis {
  connectInRealTime(client);
  const { options } = client;
  // Behind Sentinel, the host is found later.
  const tls = options.sentinels ? undefined : (options.tls as ConnectionOptions | undefined);
  if (!tls && !credentials) return client;
  const internals = client as unknown as Internals;
  const { connector } = internals;
  const connect = connector.connect.bind(connector);

  connector.connect = async (...args) => {
    if (credentials) {
      [connector.connecting, connector.firstError] = [true, undefined];
      try {
        const { username = options.username, password } = await credentials.ask();
        internals.condition.auth = username ? [username, password] : password;
      } catch (error) {
        [connector.connecting, connector.firstError] = [false, error as Error];
      }
      // It failed, or was closed meanwhile. After a rejection ioredis would never try again; after a dead socket it does.
      if (!connector.connecting) return new Socket().destroy();
    }
    if (tls) options.tls = withServerName(tls, options.host ?? '', clusterNames);
    return connect(...args);
  };
  return client;
}

/** The same for a cluster's nodes, and for the copy of one through which it asks for the slots. */
export function prepareClusterHandshakes(cluster: Cluster, handshake: Handshake): Cluster {
  connectInRealTime(cluster);
  return cluster.on('+node', (node: Redis) => {
    const duplicate = prepareHandshakes(node, handshake).duplicate.bind(node) as (overrides?: object) => Redis;
    const address = `${node.options.host}:${node.options.port}`;
    // ioredis drops the errors of that copy, which is the first to connect.
    const reportError = (error: Error) => cluster.emit('node error', error, address);
    Object.assign(node, {
      duplicate: (overrides?: object) => prepareHandshakes(duplicate(overrides), handshake).on('error', reportError),
    });
  });
}

/**
 * Hosted servers share an address, and are told apart by the name in the handshake. Node sends none unless asked.
 * A cluster's node that is known by its address may be certified for that, or for a name of the cluster.
 */
function withServerName(tls: ConnectionOptions, host: string, clusterNames: string[]): ConnectionOptions {
  if (tls.servername !== undefined) return tls;
  if (!isIP(host)) return { ...tls, servername: host };
  if (clusterNames.length === 0) return tls;
  return {
    ...tls,
    servername: clusterNames[0],
    checkServerIdentity(_, certificate) {
      const check = tls.checkServerIdentity ?? checkServerIdentity;
      const objections = [...clusterNames, host].map((name) => check(name, certificate));
      return objections.every(Boolean) ? objections[0] : undefined;
    },
  };
}
