import { toJson } from '@drover/admin/json';
import { DroverError, type ErrorCode, type Logger } from '@drover/core';

const STATUS = {
  INVALID_ARGUMENT: 400,
  INVALID_INPUT: 400,
  UNAUTHORIZED: 401,
  FORBIDDEN: 403,
  NOT_FOUND: 404,
  CONFLICT: 409,
  TASK_FAILED: 409,
  TASK_CANCELLED: 409,
  TASK_EXPIRED: 409,
  TOO_LARGE: 413,
  UNSUPPORTED_MEDIA_TYPE: 415,
  INTERNAL: 500,
  LEASE_LOST: 500,
  PROCESS_DIED: 500,
  REDIS_ERROR: 502,
  INCOMPATIBLE: 502,
  OUTCOME_UNKNOWN: 502,
  NOT_SENT: 503,
  NO_SECRET: 503,
  DAMAGED: 500,
  BACKLOG_FULL: 503,
  STOPPED: 503,
  TIMEOUT: 504,
  REDIS_FULL: 507,
} satisfies Record<ErrorCode, number> & Record<string, number>;

/** A failure that only HTTP has. */
export class Refusal extends Error {
  constructor(
    readonly code: Exclude<keyof typeof STATUS, ErrorCode>,
    message: string,
    /** `no-tokens`: a token is needed, and none exists yet. */
    readonly reason?: 'no-tokens',
  ) {
    super(message);
  }
}

export function jsonResponse(value: unknown, status = 200): Response {
  return new Response(toJson(value), { status, headers: { 'content-type': 'application/json' } });
}

export function errorResponse(error: unknown, request: Request, logger: Logger): Response {
  if (error instanceof DroverError) {
    const { code, message, id, index, ids, written } = error;
    return jsonResponse({ error: { code, message, id, index, ids, written } }, STATUS[code]);
  }
  if (error instanceof Refusal) {
    const { code, message, reason } = error;
    const response = jsonResponse({ error: { code, message, reason } }, STATUS[code]);
    if (code === 'UNAUTHORIZED') response.headers.set('www-authenticate', 'Bearer');
    return response;
  }
  if (!request.signal.aborted) logger.error({ err: error }, 'could not answer a request');
  return errorResponse(new Refusal('INTERNAL', "Something went wrong. The server's log has more."), request, logger);
}
