import { once } from 'node:events';
import { createServer, type AddressInfo } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Proxy } from '../../support/proxy.js';
import type { Cluster } from '../../topologies/cluster.js';
import { until, type Server } from '../../topologies/deployment.js';
import type { Sentinels } from '../../topologies/sentinel.js';
import type { Fleet, Seat } from './fleet.js';
import { now } from './ledger.js';
import type { Role } from './member.js';

/** What a fault may do to tasks. One with none of these excuses nothing. */
export interface Harm {
  /** The process whose leases it may take, or `'all'`. */
  takesLeases?: string;
  /** It takes no lease, but an outcome that is on its way has to be sent again. */
  cutsCalls?: boolean;
  /** A failover may undo the last writes that nobody waited for. */
  rollsBack?: boolean;
  /** A full Redis may drop the outcomes that a queue with no `keep` would have kept. */
  fillsRedis?: boolean;
}

export interface Stage {
  fleet: Fleet;
  lease: number;
  /** Seeded, from 0 to 1. */
  random: () => number;
  /** Says what the fault in progress may do. */
  harms(harm: Harm): void;
  /** Enqueues a task that blocks its worker, and waits for its end. */
  block(millis: number): Promise<void>;
}

export type Faults = Record<string, (stage: Stage) => Promise<unknown>>;

const ROLES: Role[] = ['producer', 'worker', 'scheduler'];
const FIVE_MINUTES = 300_000;

/** Most are over in a moment, and one in three outlasts a lease. */
const aWhile = ({ random, lease }: Stage) => sleep(random() < 1 / 3 ? lease * (1 + random()) : 100 + 500 * random());

function anyOf({ fleet, random }: Stage, role?: Role): Seat {
  const seats = fleet.seats.filter((seat) => !role || seat.role === role);
  return seats[Math.floor(random() * seats.length)] as Seat;
}

export function processFaults(): Faults {
  const faults: Faults = { 'handler blocks for three leases': (stage) => stage.block(3 * stage.lease) };
  for (const role of ROLES) {
    const replace = (signal: 'SIGKILL' | 'SIGTERM', skew?: number) => async (stage: Stage) => {
      const seat = anyOf(stage, role);
      if (signal === 'SIGKILL') stage.harms({ takesLeases: seat.member.name });
      await seat.member.end(signal);
      await stage.fleet.refill(seat, skew);
    };
    faults[`SIGKILL of a ${role}`] = replace('SIGKILL');
    faults[`SIGTERM of a ${role}, back with its clock ahead`] = replace('SIGTERM', FIVE_MINUTES);
    faults[`SIGTERM of a ${role}, back with its clock behind`] = replace('SIGTERM', -FIVE_MINUTES);
    faults[`SIGSTOP of a ${role}`] = async (stage) => {
      const { member } = anyOf(stage, role);
      stage.harms({ takesLeases: member.name });
      member.signal('SIGSTOP');
      await (role === 'worker' ? sleep(2 * stage.lease) : aWhile(stage));
      member.signal('SIGCONT');
    };
  }
  return faults;
}

export function networkFaults(): Faults {
  const proxyOf = (seat: Seat) => seat.proxy as Proxy;
  const partition = (how: 'down' | 'freeze' | 'mute') => async (stage: Stage) => {
    const seat = anyOf(stage);
    stage.harms({ takesLeases: seat.member.name });
    proxyOf(seat)[how]();
    await aWhile(stage);
    proxyOf(seat).heal();
    // Its process may have been replaced meanwhile.
    stage.harms({ takesLeases: seat.member.name });
  };
  // Cuts without end would leave no time to reconnect, and so take leases. They come in brief bursts instead.
  const burst = { from: 0, to: 0 };
  const cutting = (cut: (stage: Stage) => unknown) => async (stage: Stage) => {
    if (now() - burst.from > stage.lease / 8) {
      await sleep(Math.max(0, burst.to + stage.lease / 2 - now()));
      burst.from = now();
    }
    stage.harms({ cutsCalls: true });
    await cut(stage);
    burst.to = now();
  };
  return {
    'connections cut': cutting(({ fleet }) => fleet.seats.forEach((seat) => proxyOf(seat).cut())),
    'a reply dropped for each process': cutting(({ fleet }) =>
      fleet.seats.forEach((seat) => proxyOf(seat).dropReplyTo(/evalsha/)),
    ),
    'replies delayed': cutting(async (stage) => {
      const proxy = proxyOf(anyOf(stage));
      proxy.delay(100);
      await sleep(500);
      proxy.heal();
    }),
    'a process cut off': partition('down'),
    'a network frozen': partition('freeze'),
    'replies swallowed': partition('mute'),
  };
}

export function serverFaults(server: Server): Faults {
  const { client } = server;
  return {
    'SCRIPT FLUSH': () => client.script('FLUSH'),
    async 'maxmemory reached'(stage) {
      stage.harms({ fillsRedis: true });
      await client.config('SET', 'maxmemory', 1);
      await aWhile(stage);
      await client.config('SET', 'maxmemory', 0);
    },
    async 'Redis frozen'(stage) {
      stage.harms({ takesLeases: 'all' });
      server.signal('SIGSTOP');
      await aWhile(stage);
      server.signal('SIGCONT');
    },
    async 'Redis demoted to a replica'(stage) {
      stage.harms({ takesLeases: 'all' });
      await whileDemoted(server, () => aWhile(stage));
    },
  };
}

export function restart(server: Server, away: (stage: Stage) => Promise<unknown> = aWhile) {
  return async (stage: Stage) => {
    stage.harms({ takesLeases: 'all' });
    await server.kill();
    await away(stage);
    await server.restart();
    await until('Redis answers', () => server.client.ping());
  };
}

/** Its new primary never answers, so it keeps its data. */
export async function whileDemoted(server: Server, meanwhile: () => Promise<unknown>): Promise<void> {
  const silent = createServer((socket) => socket.on('error', () => {}).resume()).listen(0, '127.0.0.1');
  await once(silent, 'listening');
  await server.client.replicaof('127.0.0.1', (silent.address() as AddressInfo).port);
  try {
    await meanwhile();
  } finally {
    await server.client.replicaof('NO', 'ONE');
    silent.close();
  }
}

const failover = (fail: (stage: Stage) => Promise<unknown>) => (stage: Stage) => {
  stage.harms({ takesLeases: 'all', rollsBack: true });
  return fail(stage);
};

export function sentinelFaults(sentinels: Sentinels): Faults {
  return {
    'failover, forced': failover(() => sentinels.failOver('forced')),
    'failover, primary killed': failover(() => sentinels.failOver('killed')),
  };
}

export function clusterFaults(cluster: Cluster): Faults {
  const busySlot = ({ random }: Stage) => cluster.slotOf(random() < 0.5 ? 'main' : 'side');
  return {
    'failover, primary killed': failover(async (stage) => cluster.failOver(await busySlot(stage), 'killed')),
    'failover, forced': async (stage) => cluster.failOver(await busySlot(stage), 'forced'),
    'slot migrated': async (stage) => cluster.migrate(await busySlot(stage)),
  };
}
