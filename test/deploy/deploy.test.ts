// The deployment without a Docker engine: Compose resolves the file, and its commands run as plain processes.
import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { createAdmin } from 'drovermq';
import { describe, expect, onTestFinished, test } from 'vitest';
import { parse, stringify } from 'yaml';
import { find, read } from '../repository/checkout.js';
import { findProgram } from '../repository/programs.js';
import { ROOT, startProcess } from '../support/processes.js';
import { startRedisServer } from '../support/redis.js';

const COMPOSE = findProgram('docker-compose');
const PROMETHEUS = findProgram('prometheus');
const PROMTOOL = findProgram('promtool');
const TOKEN = 'a-token-for-this-test';

interface Service {
  command: string[];
  environment: Record<string, string>;
  healthcheck: { test: string[] };
  deploy?: { replicas: number };
  ports?: { host_ip: string }[];
  volumes?: { type: string; source: string }[];
}

const run = (program: string, args: string[], env = {}) =>
  promisify(execFile)(program, args, { cwd: ROOT, env: { ...process.env, ...env } });

async function resolveServices(token = TOKEN): Promise<Record<string, Service>> {
  const { stdout } = await run(COMPOSE!, ['config', '--format', 'json'], { DROVER_ADMIN_TOKEN: token });
  return JSON.parse(stdout).services;
}

const scrapeConfig = parse(read('deploy/prometheus/prometheus.yml'));
const alerts: { alert: string; expr: string }[] = parse(read('deploy/prometheus/alerts.yml')).groups[0].rules;
const grafana = JSON.parse(read('deploy/grafana/dashboards/drover.json'));

describe.skipIf(!PROMTOOL)('the alerts', () => {
  test('are valid, as is the configuration that loads them', async () => {
    const { stdout } = await run(PROMTOOL!, ['check', 'config', 'deploy/prometheus/prometheus.yml']);
    expect(stdout).toContain(`SUCCESS: ${alerts.length} rules found`);
  });

  test('each fire when they should, and only then', async () => {
    const cases: { alertname: string; exp_alerts?: unknown[] }[] = parse(
      read('deploy/prometheus/alerts.test.yml'),
    ).tests.flatMap((one: { alert_rule_test?: unknown[] }) => one.alert_rule_test ?? []);
    const firing = new Set(cases.filter((one) => one.exp_alerts?.length).map((one) => one.alertname));
    expect(firing).toEqual(new Set(alerts.map(({ alert }) => alert)));
    expect((await run(PROMTOOL!, ['test', 'rules', 'deploy/prometheus/alerts.test.yml'])).stdout).toContain('SUCCESS');
  });
});

test('docs/deployment.md names every alert, and every metric in the source', () => {
  const source = find('packages', /^packages\/\w+\/src\/.*\.ts$/)
    .map(read)
    .join('\n');
  const names = [...alerts.map(({ alert }) => alert), ...(source.match(/(?<=')drover_[a-z_]+(?=')/g) ?? [])];
  const page = read('docs/deployment.md');
  expect(names.filter((name) => !page.includes(`\`${name}\``))).toEqual([]);
});

describe.skipIf(!COMPOSE)('docker-compose.yml', () => {
  test('is refused without a token', async () => {
    await expect(resolveServices('')).rejects.toThrow('DROVER_ADMIN_TOKEN');
  });

  test('publishes ports on loopback only, mounts what exists, and listens where Prometheus looks', async () => {
    const services = await resolveServices();
    const all = Object.values(services);
    expect(new Set(all.flatMap(({ ports = [] }) => ports.map((port) => port.host_ip)))).toEqual(new Set(['127.0.0.1']));
    const mounts = all.flatMap(({ volumes = [] }) => volumes.filter(({ type }) => type === 'bind'));
    expect(mounts.filter(({ source }) => !existsSync(source))).toEqual([]);
    for (const job of scrapeConfig.scrape_configs) {
      const [{ names, port }] = job.dns_sd_configs;
      const { DROVER_PORT, DROVER_METRICS_PORT } = services[names[0]]!.environment;
      expect(DROVER_PORT ?? DROVER_METRICS_PORT).toBe(String(port));
    }
  });

  test.skipIf(!PROMETHEUS)(
    'runs, and Prometheus finds all that the alerts and Grafana ask for',
    async () => {
      const { redis: store, ...services } = await resolveServices();
      const scratch = mkdtempSync(join(tmpdir(), 'drover-deploy-'));
      onTestFinished(() => rmSync(scratch, { recursive: true }));
      const redis = await startRedisServer({ args: [...store!.command.slice(1), '--dir', scratch] });
      onTestFinished(() => redis.stop('SIGKILL'));

      const replicas = await Promise.all(
        ['worker', 'scheduler', 'server'].flatMap((name) =>
          Array.from({ length: services[name]!.deploy?.replicas ?? 1 }, () =>
            startReplica(name, services[name]!, redis.url),
          ),
        ),
      );
      const prometheus = await startPrometheus(scratch, replicas);
      await expect.poll(() => prometheus.values('count(up == 1)')).toEqual([4]);

      // The sample schedule makes tasks that complete. This one lacks its input, and fails.
      const admin = createAdmin({ redis: redis.url, logger: false });
      onTestFinished(() => admin.close());
      await admin.producer.enqueue('greet', null, { queue: 'greetings', attempts: 2, backoff: 1 });
      expect(
        (await admin.doctor()).filter(({ check }) => check === 'eviction' || check === 'persistence'),
      ).toMatchObject([{ status: 'ok' }, { status: 'ok' }]);

      const panels: string[] = grafana.panels.flatMap(({ targets = [] }) => targets.map(({ expr }) => expr));
      // The stack has no Postgres. test/outbox reads a relay's metrics.
      const ofStack = alerts.filter(({ alert }) => !alert.startsWith('DroverOutbox'));
      const selectors = [...ofStack.map(({ expr }) => expr), grafana.templating.list.at(-1).query].flatMap(
        (expr) => expr.match(/\b(drover_\w+|up)\b(\{[^}]*\})?/g) ?? [],
      );
      const queries = [...panels, ...selectors].map((expr) =>
        expr.replaceAll('$queue', '.+').replaceAll('$__rate_interval', '1m'),
      );
      const unanswered = async () => {
        const answers = await Promise.all(queries.map(prometheus.values));
        return queries.filter((_, index) => !answers[index]!.some(Number.isFinite));
      };
      await expect.poll(unanswered, { interval: 500 }).toEqual([]);

      // Were a worker to report the fleet's figures too, every sum would be off.
      expect(await prometheus.values('count({__name__=~"drover_(queue|fleet)_.+", job!="drover-server"})')).toEqual([]);
      await expect.poll(() => prometheus.values('sum(drover_fleet_slots)')).toEqual([20]);
      const served = Object.keys(await prometheus.ask('metadata')).filter((name) => name.startsWith('drover_'));
      expect(served.filter((name) => !read('docs/deployment.md').includes(`\`${name}\``))).toEqual([]);

      expect(await Promise.all(replicas.map(({ running }) => running.kill('SIGTERM')))).toEqual([0, 0, 0, 0]);
    },
    180_000,
  );
});

/** As Compose would, but on a free loopback port. Resolves once its own health check passes. */
async function startReplica(name: string, { command, environment, healthcheck }: Service, redisUrl: string) {
  const [host, portVariable] =
    name === 'server' ? ['DROVER_HOST', 'DROVER_PORT'] : ['DROVER_METRICS_HOST', 'DROVER_METRICS_PORT'];
  const env = { ...environment, NODE_ENV: 'production', REDIS_URL: redisUrl, [host]: '127.0.0.1', [portVariable]: '0' };
  const running = startProcess(join(ROOT, 'packages/cli/src/bin.ts'), command, { env, cwd: join(ROOT, 'deploy/app') });
  const address = /(?:"metricsPort":|"url":"http:\/\/127\.0\.0\.1:)(\d+)/;
  await running.printed(address);
  const port = address.exec(running.stdout + running.stderr)![1];
  await run(process.execPath, healthcheck.test.slice(2), { ...env, [portVariable]: port });
  return { name, port, running };
}

/** With the real configuration, but for the replicas' addresses in place of Compose's DNS, and a faster pace. */
async function startPrometheus(scratch: string, replicas: { name: string; port?: string }[]) {
  const config = {
    global: { scrape_interval: '1s', evaluation_interval: '1s' },
    rule_files: scrapeConfig.rule_files.map((file: string) => join(ROOT, 'deploy/prometheus', file)),
    scrape_configs: scrapeConfig.scrape_configs.map(({ dns_sd_configs: [{ names }], ...job }) => ({
      ...job,
      static_configs: [
        { targets: replicas.filter(({ name }) => names.includes(name)).map(({ port }) => `127.0.0.1:${port}`) },
      ],
    })),
  };
  writeFileSync(join(scratch, 'prometheus.yml'), stringify(config));
  const flags = ['--config.file=prometheus.yml', '--storage.tsdb.path=tsdb', '--web.listen-address=127.0.0.1:0'];
  const child = spawn(PROMETHEUS!, flags, { cwd: scratch });
  const closed = once(child, 'close');
  onTestFinished(async () => {
    child.kill('SIGKILL');
    await closed;
  });
  let log = '';
  child.stderr.setEncoding('utf8').on('data', (text) => (log += text));
  await expect.poll(() => log).toMatch(/Listening on[^]*ready to receive|ready to receive[^]*Listening on/);
  const address = /Listening on.* address=(\S+)/.exec(log)![1];

  async function ask(path: string) {
    const reply = await (await fetch(`http://${address}/api/v1/${path}`)).json();
    if (reply.status !== 'success') throw new Error(`${decodeURIComponent(path)}: ${reply.error}`);
    return reply.data;
  }
  const values = async (query: string): Promise<number[]> =>
    (await ask(`query?query=${encodeURIComponent(query)}`)).result.map(({ value }) => Number(value[1]));
  return { ask, values };
}
