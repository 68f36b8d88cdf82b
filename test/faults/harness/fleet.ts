import { fork } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { programOf } from '../../support/programs.js';
import { startProxy, type Proxy } from '../../support/proxy.js';
import { until } from '../../topologies/deployment.js';
import type { Orders, Report, Role } from './member.js';
import type { Release } from './releases.js';

const ROOT = fileURLToPath(new URL('../../..', import.meta.url));

/** A place in the fleet, which one process after another fills. */
export interface Seat {
  role: Role;
  ordinal: number;
  label: string;
  /** Of the next process to fill it. */
  release: Release;
  /** Between its process and Redis, if Redis is a single server. */
  proxy?: Proxy;
  member: Member;
}

export interface Member {
  name: string;
  report?: Report;
  signal(signal: NodeJS.Signals): void;
  /** Tells a producer to make no new tasks for now, or to go on. */
  hold(isHeld: boolean): void;
  end(signal: 'SIGKILL' | 'SIGTERM'): Promise<void>;
}

export class Fleet {
  readonly seats: Seat[] = [];
  /** Processes that died unasked, or would not stop. */
  readonly crashes: string[] = [];
  readonly logged = new Map<string, number>();
  private readonly members: Member[] = [];

  constructor(
    private readonly orders: Omit<Orders, 'role' | 'release' | 'name' | 'serial' | 'ordinal' | 'skew'>,
    private readonly proxiedPort?: number,
  ) {}

  get prefetched(): number {
    return this.members.reduce((sum, { report }) => sum + (report?.prefetched ?? 0), 0);
  }

  get acknowledged(): number {
    return this.members.reduce((sum, { report }) => sum + (report?.acknowledged ?? 0), 0);
  }

  async add(role: Role, release: Release): Promise<void> {
    const proxy = this.proxiedPort ? await startProxy(this.proxiedPort) : undefined;
    proxy?.throttle(this.orders.bandwidth ?? Infinity);
    const ordinal = this.seats.filter((seat) => seat.role === role).length + 1;
    const place = { role, ordinal, release, proxy };
    const seat = { ...place, label: `${role} ${ordinal}`, member: this.launch(place, 0) };
    this.seats.push(seat);
    await this.started(seat);
  }

  async refill(seat: Seat, skew = 0): Promise<void> {
    seat.member = this.launch(seat, skew);
    await this.started(seat);
  }

  async stop(...roles: Role[]): Promise<void> {
    await Promise.all(this.seats.filter(({ role }) => roles.includes(role)).map(({ member }) => member.end('SIGTERM')));
  }

  async close(): Promise<void> {
    await Promise.all(this.members.map((member) => member.end('SIGKILL')));
    for (const { proxy } of this.seats) await proxy?.close();
  }

  private started({ member }: Seat): Promise<void> {
    return until(`${member.name} has started`, () => member.report ?? this.crashes[0], 150_000);
  }

  private launch({ role, ordinal, release, proxy }: Omit<Seat, 'label' | 'member'>, skew: number): Member {
    const serial = this.members.length + 1;
    const name = `${release}-${role}-${serial}`;
    const orders: Orders = {
      ...this.orders,
      role,
      release,
      name,
      serial,
      ordinal,
      skew,
      redis: proxy?.url ?? this.orders.redis,
    };
    const { path, execArgv } = programOf(new URL('member.ts', import.meta.url));
    const child = fork(path, [JSON.stringify(orders)], {
      execArgv,
      env: { TSX_TSCONFIG_PATH: `${ROOT}tsconfig.json`, ...process.env },
      stdio: ['ignore', 'ignore', 'pipe', 'ipc'],
    });
    let stderr = '';
    let expected: number | string | undefined;
    const exited = new Promise<void>((resolve) =>
      child.once('close', (code, signal) => {
        if ((code ?? signal) !== expected) this.crashes.push(`${member.name} ended with ${code ?? signal}: ${stderr}`);
        resolve();
      }),
    );
    const member: Member = {
      name,
      signal: (signal) => void child.kill(signal),
      hold: (isHeld) => void child.send(isHeld, () => {}),
      async end(signal) {
        expected = signal === 'SIGTERM' ? 0 : signal;
        child.kill(signal);
        const lastResort = setTimeout(() => child.kill('SIGKILL'), orders.patience + 60_000);
        await exited;
        clearTimeout(lastResort);
      },
    };
    child.stderr?.on('data', (text: Buffer) => (stderr = (stderr + text.toString()).slice(-1500)));
    child.on('message', (report: Report) => {
      member.report = report;
      for (const line of report.logged.map((text) => text.replace(/ at [\d.:]+/, ''))) {
        this.logged.set(line, (this.logged.get(line) ?? 0) + 1);
      }
    });
    this.members.push(member);
    return member;
  }
}
