import { ROLES, type Admin, type Role } from '@drover/admin/api';
import type { z } from 'zod';
import type { Caller } from './access.js';
import type { WithoutData } from './without-data/rule.js';

export const API_ROOT = '/api/v1';

export const ADMINS: Role[] = ['admin'];
export const VIEWERS: Role[] = ['viewer', 'admin'];
export const PRODUCERS: Role[] = ['producer', 'admin'];
export const EVERYONE: Role[] = [...ROLES];

type ParamsOf<Path> = Path extends `${string}:${infer Name}/${infer Rest}`
  ? Name | ParamsOf<Rest>
  : Path extends `${string}:${infer Name}`
    ? Name
    : never;

export interface Call<Param extends string = string, Query = unknown, Body = unknown> {
  admin: Admin;
  caller: Caller;
  params: Record<Param, string>;
  query: Query;
  body: Body;
  request: Request;
  /** For an answer that goes on for long: aborts when the server stops, and checks the caller again. */
  stopping: AbortSignal;
  reauthorize: () => Promise<Caller>;
}

/** One operation. The same schemas check its requests and describe it in the OpenAPI document. */
export interface Route<Path extends string = string, Query = unknown, Body = unknown, Reply = unknown> {
  id: string;
  method: 'GET' | 'POST' | 'PATCH' | 'DELETE';
  path: Path;
  summary: string;
  roles: Role[];
  query?: z.ZodType<Query>;
  /** `'bytes'` leaves the request's stream to the handler. With a schema that is optional, so is the body. */
  body?: z.ZodType<Body> | 'bytes';
  /** Without one the answer is 204. With `'bytes'` or `'events'` the handler makes the response. */
  reply?: z.ZodType<Reply> | 'bytes' | 'events';
  status?: 201;
  /** A handler that makes its own response gives such a caller no data in it. */
  withoutData: NoInfer<WithoutData<Query, Body, Reply>>;
  handle(call: Call<ParamsOf<Path>, Query, Body>): Promise<NoInfer<Reply> | Response>;
}

/** Infers the handler's types from the path and the schemas. */
export function route<Path extends string, Query, Body, Reply = void>(
  definition: Route<Path, Query, Body, Reply>,
): Route {
  return definition as unknown as Route;
}
