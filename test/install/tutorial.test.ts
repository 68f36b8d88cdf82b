import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { findRedisServer } from '../../packages/testing/src/redis-server.js';
import { blocksIn, saveFiles } from '../docs/blocks.js';
import { openTerminal, type Terminal } from '../docs/terminal.js';
import { manifestOf, read } from '../repository/checkout.js';
import { findProgram } from '../repository/programs.js';
import { freePort } from '../support/redis.js';
import { INSTALL_TIMEOUT, newClone, usersEnvironment, useScratch } from './installation.js';

const scratch = useScratch();
const project = join(scratch, 'signup');

/** The page with free ports, this machine's clone and Redis, and the versions that its code is type-checked against. */
async function pageForThisMachine() {
  const ports: Record<string, number> = {};
  for (const port of [6379, 6380, 7420, 3000, 9464]) ports[port] = await freePort();
  const { dependencies } = manifestOf('.');
  const page = read('docs/tutorial.md')
    .replaceAll(/(?<=:|port:? |")\d{4}\b/g, (port) => String(ports[port] ?? port))
    .replace('/path/to/the/clone', await newClone(scratch))
    .replace(/^redis-server/m, findRedisServer()!)
    .replace(/^npm install .*/m, (line) =>
      line.replaceAll(/\S+/g, (word) => (word in dependencies ? `${word}@${dependencies[word]}` : word)),
    );
  return { page, ports };
}

/** Each method takes the page's next block, which must be of the kind that it is for. */
function readerOf(page: string) {
  const unread = blocksIn(page);
  function next(language: string) {
    const block = unread.shift();
    expect(block?.language, `The block at line ${block?.line}`).toBe(language);
    return block!;
  }
  return {
    unread,
    next,
    saves: () => saveFiles([next('ts')], project),
    runs: (terminal: Terminal, timeout?: number) => terminal.run(next('sh').code, timeout),
    starts: (terminal: Terminal) => terminal.start(next('sh').code),
    sees: (terminal: Terminal) => terminal.shows(next('text').code),
  };
}

/** What a Dockerfile does, as commands for an empty folder that stands for its WORKDIR. */
function withoutDocker(dockerfile: string) {
  const instructions = [...dockerfile.matchAll(/^([A-Z]+) (.*)$/gm)].map(([, name, rest]) => ({ name, rest: rest! }));
  const build = instructions.flatMap(({ name, rest }) => {
    if (name === 'ENV') return `export ${rest}`;
    if (name === 'COPY') return `cp ${rest.replaceAll(/\S+ /g, (source) => join(project, source))}`;
    if (name === 'RUN') return rest;
    expect(['FROM', 'WORKDIR', 'USER', 'CMD']).toContain(name);
    return [];
  });
  const command: string[] = JSON.parse(instructions.find(({ name }) => name === 'CMD')!.rest);
  return { build: build.join('\n'), command: command.join(' ') };
}

test.runIf(findProgram('curl'))('the tutorial does what it says', { timeout: INSTALL_TIMEOUT }, async () => {
  const { page, ports } = await pageForThisMachine();
  const reader = readerOf(page);
  const env = usersEnvironment({
    npm_config_prefer_offline: 'true',
    npm_config_audit: 'false',
    // What a terminal would get.
    DROVER_LOG_FORMAT: 'pretty',
    NODE_OPTIONS: '--test-reporter=spec',
    DROVER_METRICS_HOST: '127.0.0.1',
  });

  // Install, define a task, and start a worker.
  const first = openTerminal(scratch, { ...env, DROVER_REDIS_PORT: `${ports[6379]}`, DROVER_PORT: `${ports[7420]}` });
  await reader.runs(first, INSTALL_TIMEOUT);
  reader.saves();
  reader.saves();
  reader.starts(first);
  await reader.sees(first);

  // Enqueue from a web server. It needs REDIS_URL, as the page says of a Redis that is not on its usual port.
  const second = openTerminal(project, { ...env, REDIS_URL: `redis://127.0.0.1:${ports[6379]}` });
  const third = openTerminal(project, env);
  reader.saves();
  reader.starts(second);
  await reader.sees(second);
  await reader.runs(third);
  await reader.sees(third);
  await reader.sees(first);
  await reader.runs(third);
  await reader.sees(third);

  // A failure and its retry.
  await reader.runs(third);
  await reader.sees(first);
  await reader.runs(third);
  await reader.sees(third);

  // The dashboard, and what its page is given to show.
  const dashboard = /<(http:.*?)>/.exec(page)![1];
  const ask = async (path: string) => JSON.parse(await (await fetch(`${dashboard}/api/v1${path}`)).text());
  expect(await (await fetch(`${dashboard}/`)).text()).toContain('<title>Drover');
  expect((await ask('/queues')).items).toMatchObject([{ name: 'default', counts: { completed: 2 } }]);
  const [graces] = (await ask('/tasks?state=completed&input={"email":"grace@example.com"}')).items;
  expect((await ask(`/tasks/${graces.id}`)).history[0].error.message).toBe('The mail provider is down.');

  // Later, and cancelled. Each save restarts the server and reloads the worker.
  reader.saves();
  await reader.sees(first);
  await second.shows('…Listening…');
  reader.saves();
  // Left unread, this would pass for the reload that brings the schedule.
  await first.shows('…worker reloaded…');
  await second.shows('…Listening…');
  await reader.runs(third);
  await reader.sees(third);

  // A schedule.
  reader.saves();
  await reader.sees(first);
  await reader.runs(third);
  await reader.sees(third);
  await reader.sees(first);

  // A workflow: its first mail, its failure after the signal, and its going on.
  reader.saves();
  await reader.sees(first);
  for (const terminal of [first, first, third]) {
    await reader.runs(third);
    await reader.sees(terminal);
  }

  // A test.
  reader.saves();
  await reader.runs(third);
  await reader.sees(third);

  // A production worker: its Redis, its start, its health and SIGTERM.
  await Promise.all([first.pressCtrlC(), second.pressCtrlC()]);
  reader.starts(first);
  await reader.sees(first);
  for (let step = 0; step < 3; step++) {
    await reader.runs(second);
    await reader.sees(second);
  }

  // The container's worker, which has only what the Dockerfile gives it.
  const { build, command } = withoutDocker(reader.next('dockerfile').code);
  const image = join(scratch, 'image');
  mkdirSync(image);
  const container = openTerminal(image, { ...env, REDIS_URL: `redis://127.0.0.1:${ports[6380]}` });
  await container.run(build, INSTALL_TIMEOUT);
  container.start(command);
  await second.run(`npx drover enqueue welcome '{"email":"edsger@example.com"}' --wait`);
  await container.shows('Mailed "Welcome" to edsger@example.com');
  await container.pressCtrlC();

  expect(reader.unread).toMatchObject([{ code: expect.stringMatching(/^(docker .*\n)+$/) }]);
});
