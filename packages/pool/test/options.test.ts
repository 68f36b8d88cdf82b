import { silentLogger } from '@drover/core';
import { expect, test } from 'vitest';
import { attachPool, command, createPool, local, ssh } from '../src/index.js';

const pool = (options) => () => createPool({ name: 'p', module: 'tasks.js', ...options });

test.each([
  [pool({ sise: 2 }), 'Unknown option "sise"'],
  [pool({ name: '' }), 'The pool name must be'],
  [pool({ module: undefined }), 'module must be a path or a file: URL'],
  [pool({ module: new URL('data:text/javascript,') }), 'module must be a path or a file: URL'],
  [pool({ size: 0 }), 'size must be a whole number from 1 to 1024'],
  [pool({ strategy: 'fastest' }), "strategy must be one of 'work-conserving', 'first-available'"],
  [pool({ strategy: 'constructor' }), 'strategy must be one of'],
  [pool({ strategy: { name: 'mine', onlyFree: true } }), 'strategy.pick must be a function'],
  [pool({ launchers: [] }), 'launchers must be at least one launcher'],
  [pool({ launchers: [local] }), 'Each of launchers must be the result of local()'],
  [pool({ recycle: { afterTasks: 0 } }), 'recycle.afterTasks must be'],
  [pool({ killGrace: '5' }), 'killGrace must be a duration'],
  [pool({ registry: {} }), 'registry must be a prom-client Registry'],
  [() => local({ env: { PIN: 1234 } }), "env.PIN must be text, but it is 'number'"],
  [() => command('docker exec -i app'), 'the command must be an array'],
  [() => command([]), 'The first word of the command must be text'],
  [() => command(['env'], { push: true }), "push must be 'bundle', { tarball } or false"],
  [() => command(['env'], { push: { tarball: 'a.tgz' } }), "module must be the module's path within"],
  [() => command(['env'], { module: '/app/tasks.js' }), 'module must be left out'],
  [() => ssh('-V'), 'The ssh target must be'],
  [() => ssh('127.0.0.1', { port: 22 }), 'Unknown option "port"'],
  [() => attachPool({}, { logger: silentLogger }), 'must be the result of createPool'],
])('refuses bad options, case %#', (create, message) => {
  expect(create).toThrow(expect.objectContaining({ code: 'INVALID_ARGUMENT' }));
  expect(create).toThrow(message);
});
