// A worker in a process of its own, for a task to kill. Its argument is its options, as JSON.
import { createWorker, defineTask } from 'drovermq';
import { innocent } from './tasks.js';

const culprit = defineTask({ name: 'culprit', run: () => process.kill(process.pid, 'SIGKILL') });

process.once('disconnect', () => process.exit());
await createWorker({ ...JSON.parse(process.argv[2]!), tasks: [innocent, culprit], logger: false }).start();
