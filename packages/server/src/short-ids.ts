import { isShortId } from '@drover/admin/api';
import { Refusal } from './responses.js';
import { VIEWERS, type Call, type Route } from './route.js';

/** Gives a route of one task the whole id for a short one. */
export async function withWholeId({ path }: Route, call: Call): Promise<Call> {
  const { id = '' } = call.params;
  if (!path.startsWith('/tasks/:id') || !isShortId(id)) return call;
  // One that may not list tasks could find them by guessing.
  if (!VIEWERS.includes(call.caller.role)) throw new Refusal('FORBIDDEN', "Your role needs a task's whole id.");
  return { ...call, params: { ...call.params, id: await call.admin.tasks.resolve(id) } };
}
