import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir, userInfo } from 'node:os';
import { join } from 'node:path';
import { expect } from 'vitest';
import { freePort } from '../support/redis.js';

const SSHD = '/usr/sbin/sshd';

export const lacksSshd = !existsSync(SSHD) && !process.env.CI;
if (lacksSshd) console.warn('Skipping the ssh tests: install openssh-server to run them.');

/** A real sshd on loopback, which accepts one throwaway key, and a client config that knows nothing else. */
export async function startSshd() {
  const directory = mkdtempSync(join(tmpdir(), 'drover-sshd-'));
  const path = (name: string) => join(directory, name);
  const write = (name: string, lines: string[]) => writeFileSync(path(name), `${lines.join('\n')}\n`);
  for (const key of ['host', 'user']) execFileSync('ssh-keygen', ['-q', '-t', 'ed25519', '-N', '', '-f', path(key)]);
  const port = await freePort();
  write('sshd_config', [
    `ListenAddress 127.0.0.1:${port}`,
    `HostKey ${path('host')}`,
    `AuthorizedKeysFile ${path('user.pub')}`,
    'AuthenticationMethods publickey',
    'DisableForwarding yes',
    'MaxStartups 4',
    'PermitUserRC no',
    'PidFile none',
    'StrictModes no',
  ]);
  write('known_hosts', [`test-host ${readFileSync(path('host.pub'), 'utf8')}`]);
  write('ssh_config', [
    'Host box',
    'HostName 127.0.0.1',
    `Port ${port}`,
    `User ${userInfo().username}`,
    `IdentityFile ${path('user')}`,
    'IdentitiesOnly yes',
    'IdentityAgent none',
    'HostKeyAlias test-host',
    `UserKnownHostsFile ${path('known_hosts')}`,
    'GlobalKnownHostsFile /dev/null',
  ]);

  // As root, sshd needs the empty directory that its service would have made.
  if (userInfo().uid === 0) mkdirSync('/run/sshd', { recursive: true, mode: 0o755 });
  const server = spawn(SSHD, ['-D', '-e', '-f', path('sshd_config')], { stdio: ['ignore', 'ignore', 'pipe'] });
  let log = '';
  server.stderr.on('data', (text) => (log += text));
  while (!log.includes('Server listening')) {
    expect(server.exitCode, log).toBeNull();
    await Promise.race([once(server.stderr, 'data'), once(server, 'exit')]);
  }

  return {
    port,
    args: ['-F', path('ssh_config')],
    async stop() {
      server.kill();
      await once(server, 'exit');
      rmSync(directory, { recursive: true });
    },
  };
}
