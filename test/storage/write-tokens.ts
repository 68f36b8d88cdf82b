// Writes the fixture of a token without data: `tsx test/storage/write-tokens.ts`. A released fixture is never rewritten.
import { admin, saveAndExit } from './writer.js';

const { token } = await admin.tokens.create({ name: 'support', role: 'viewer', data: false });
await saveAndExit('format-1-tokens', { token });
