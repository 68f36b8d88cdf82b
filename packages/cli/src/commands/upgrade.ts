import type { Command } from 'commander';
import { addAdminCommand } from '../invocation.js';

export function addUpgradeCommand(program: Command): void {
  addAdminCommand(
    program,
    {
      usage: 'upgrade',
      summary: 'raise the namespace to the newest format, which encryption needs',
      details:
        'Version 0.1 cannot read that format, and there is no way back. It refuses while a worker of that version is live, ' +
        'but cannot see producers, schedulers and servers: replace those first. It is safe to repeat.',
      examples: ['upgrade'],
    },
    ({ admin, show }) =>
      show(admin.upgrade(), ({ from, to }) =>
        from === to
          ? `The namespace is in format ${to} already.`
          : `Raised the namespace from format ${from} to ${to}.`,
      ),
  );
}
