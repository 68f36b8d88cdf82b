import type { Role } from '@drover/admin';
import type { Logger } from '@drover/core';
import { z } from 'zod';
import { role } from './reply-schemas.js';
import { Refusal } from './responses.js';

export interface Identity {
  role: Role;
  name: string;
  /** `false` hides the data of tasks. */
  data?: boolean;
}

/** Says who sent a request. `false` refuses it, and `undefined` leaves it to the tokens. */
export type Authorize = (request: Request) => Identity | false | undefined | Promise<Identity | false | undefined>;

// Strict, or a misspelt `data` would show everything.
const identity = z.strictObject({ role, name: z.string().min(1), data: z.boolean().optional() });

/** The application's answer. A fault of its own lets nobody in, and only the log says what it was. */
export async function ask(authorize: Authorize, request: Request, logger: Logger): Promise<Identity | undefined> {
  try {
    const answer = await authorize(request);
    if (answer === undefined) return undefined;
    if (answer !== false) {
      const { data, error } = identity.safeParse(answer);
      if (data) return data;
      logger.error({ problem: z.prettifyError(error) }, 'authorize must return { role, name }, false or undefined');
    }
  } catch (error) {
    logger.error({ err: error }, 'authorize failed');
  }
  throw new Refusal('FORBIDDEN', 'You are not allowed to use this server.');
}
