// Writes the fixture of the audit log: `tsx test/storage/write-audit.ts`. A released fixture is never rewritten.
import { createAdmin } from 'drovermq';
import { options, saveAndExit } from './writer.js';

const admin = createAdmin({ ...options, actor: 'ada' });
await admin.queues.create({ name: 'mail', concurrency: 5 });
await admin.queues.update('mail', { concurrency: 2 });
await saveAndExit('format-2-audit', {});
