import type { Finding } from '@drover/admin';
import type { Command } from 'commander';
import { EXIT } from '../failures.js';
import { flag } from '../flags.js';
import { addAdminCommand, type Invocation } from '../invocation.js';
import { paint, printable, type Style } from '../terminal/text.js';

const STYLES: Record<Finding['status'], Style> = { ok: 'green', warning: 'yellow', problem: 'red' };

/** Backlogs come and go in a healthy fleet, and a deploy that waits for `--strict` may be what ends them. */
const isLastingWarning = ({ check, status }: Finding) => status === 'warning' && check !== 'queues';

export function addDoctorCommand(program: Command): void {
  addAdminCommand(
    program,
    {
      usage: 'doctor',
      summary: 'check Redis and the fleet, and say what to do',
      details:
        "It looks at Redis's version, eviction policy, persistence and memory, at clock skew, and for queues that are behind, " +
        'pools that are down, and overdue or outdated schedules. It exits 1 if there is a problem.',
      options: [flag('--strict', 'exit 1 for a warning too, except that of a queue which is behind')],
      examples: ['doctor', 'doctor --strict --json'],
    },
    async ({ admin, flags, print }: Invocation<{ strict?: boolean }>) => {
      const findings = await admin.doctor();
      await print(findings, findings.map(formatFinding).join('\n'));
      const failing = findings.filter(
        (finding) => finding.status === 'problem' || (flags.strict && isLastingWarning(finding)),
      );
      if (failing.length === 0) return;
      const unreachable = failing.some(({ check, status }) => check === 'connection' && status === 'problem');
      process.exitCode = unreachable ? EXIT.unreachable : EXIT.failed;
    },
  );
}

function formatFinding({ check, status, message, advice }: Finding): string {
  const line = `${paint(STYLES[status], status.padEnd(9))}${check.padEnd(13)}${printable(message)}`;
  return advice ? `${line}\n${' '.repeat(22)}${paint('bold', `→ ${printable(advice)}`)}` : line;
}
