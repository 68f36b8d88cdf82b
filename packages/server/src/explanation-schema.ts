import { REASONS, type Explanation } from '@drover/admin/api';
import { z } from 'zod';
import { plain, show } from './without-data/shown.js';

export const explanation = z.object({
  reason: z.enum(REASONS),
  message: z.string().describe('The cause with its figures, and then the remedy'),
  remedy: z.string(),
  until: z.date().optional().describe('When it ends by itself, if that is known'),
  redacted: z.string().optional().describe("If the message quotes a key or a process's error: the same without that"),
});

export const explanationWithoutData = (whole: Explanation): Explanation =>
  show(whole, { ...plain('reason', 'remedy', 'until'), message: (message) => whole.redacted ?? message });
