import { z } from 'zod';
import { isOptional } from './read-request.js';
import { problem } from './reply-schemas/index.js';
import { API_ROOT, type Route } from './route.js';

type JsonSchema = z.core.JSONSchema.JSONSchema;

const BYTES = { 'application/octet-stream': { schema: { type: 'string', format: 'binary' } } };
const EVENTS = { 'text/event-stream': { schema: { type: 'string' } } };

/** The OpenAPI 3.1 document of `routes`. */
export function describeApi(routes: Route[]): object {
  const schemas: Record<string, unknown> = {};

  /** Named schemas move to `components`, so that generated clients get one type for each. */
  function json(schema: z.ZodType, io: 'input' | 'output') {
    const text = JSON.stringify(toJsonSchema(z.object({ root: schema }), io));
    const { $defs, properties } = JSON.parse(text.replaceAll('#/$defs/', '#/components/schemas/')) as JsonSchema;
    Object.assign(schemas, $defs);
    return { 'application/json': { schema: properties?.root } };
  }

  const paths: Record<string, Record<string, object>> = {};
  for (const route of routes) {
    const { id, method, path, summary, roles, body, reply, status = 200 } = route;
    (paths[API_ROOT + path.replace(/:(\w+)/g, '{$1}')] ??= {})[method.toLowerCase()] = {
      operationId: id,
      summary,
      description: `Roles: ${roles.join(', ')}.${route.withoutData === 'refuse' ? ' Refused with `data: false`.' : ''}`,
      tags: [path.split('/')[1]],
      parameters: parametersOf(route),
      requestBody: body && { required: !isOptional(body), content: body === 'bytes' ? BYTES : json(body, 'input') },
      responses: {
        [reply ? status : 204]: {
          description: 'Done',
          content:
            reply && (typeof reply === 'string' ? { bytes: BYTES, events: EVENTS }[reply] : json(reply, 'output')),
        },
        default: { description: 'Refused or failed', content: json(problem, 'output') },
      },
    };
  }
  return {
    openapi: '3.1.0',
    info: { title: 'Drover', version: '1' },
    // Relative to this document, so that it holds wherever the server is mounted.
    servers: [{ url: '.' }],
    security: [{ token: [] }],
    paths,
    components: { schemas, securitySchemes: { token: { type: 'http', scheme: 'bearer' } } },
  };
}

function parametersOf({ path, query }: Route): object[] {
  const { properties = {}, required = [] } = query ? toJsonSchema(query, 'input') : {};
  return [
    ...(path.match(/(?<=:)\w+/g) ?? []).map((name) => ({
      name,
      in: 'path',
      required: true,
      schema: { type: 'string' },
    })),
    ...Object.entries(properties).map(([name, schema]) => ({
      name,
      in: 'query',
      required: required.includes(name),
      schema,
    })),
  ];
}

function toJsonSchema(schema: z.ZodType, io: 'input' | 'output'): JsonSchema {
  return z.toJSONSchema(schema, {
    io,
    unrepresentable: 'any',
    override({ zodSchema, jsonSchema }) {
      if (zodSchema instanceof z.ZodDate) Object.assign(jsonSchema, { type: 'string', format: 'date-time' });
      // Later versions may add fields to a reply.
      if (io === 'output' && jsonSchema.additionalProperties === false) delete jsonSchema.additionalProperties;
    },
  });
}
