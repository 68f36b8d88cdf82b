import { parseExactJson } from '@drover/admin/json';
import { DroverError, messageOf } from '@drover/core';
import { z } from 'zod';
import { Refusal } from './responses.js';

const NO_QUERY = z.strictObject({});
/** Many clients send `{}` with every POST. */
const NO_BODY = z.strictObject({}).optional();

export function readQuery(request: Request, schema: z.ZodType = NO_QUERY): unknown {
  const entries = [...new URL(request.url).searchParams];
  const query = Object.fromEntries(entries);
  if (Object.keys(query).length < entries.length) {
    throw new DroverError('INVALID_ARGUMENT', 'The query gives a parameter more than once.');
  }
  return parse(schema, query, 'query');
}

export async function readBody(request: Request, schema: z.ZodType | undefined, maxSize: number): Promise<unknown> {
  const { headers } = request;
  // The body of a GET is dropped before it gets here.
  const wasDropped =
    request.method === 'GET' && (Number(headers.get('content-length')) > 0 || headers.has('transfer-encoding'));
  if (wasDropped) throw new DroverError('INVALID_ARGUMENT', 'A GET request takes no body.');

  if (!schema || isOptional(schema)) {
    const bytes = await readBytes(request, maxSize);
    return parse(schema ?? NO_BODY, bytes.length > 0 ? parseJson(bytes) : undefined, 'body');
  }
  if (!/^application\/json\s*(;|$)/i.test(headers.get('content-type') ?? '')) {
    throw new Refusal('UNSUPPORTED_MEDIA_TYPE', 'Send the body as "Content-Type: application/json".');
  }
  return parse(schema, parseJson(await readBytes(request, maxSize)), 'body');
}

export function isOptional(schema: z.ZodType | 'bytes'): boolean {
  return schema instanceof z.ZodOptional;
}

async function readBytes(request: Request, maxSize: number): Promise<Buffer> {
  const checkSize = (size: number) => {
    if (size <= maxSize) return;
    const message = `The body is larger than the limit of ${maxSize} bytes. Store it as a blob, or raise maxBodySize.`;
    throw new DroverError('TOO_LARGE', message);
  };
  checkSize(Number(request.headers.get('content-length')));
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of request.body ?? []) {
    checkSize((size += chunk.length));
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

function parseJson(bytes: Buffer): unknown {
  try {
    return parseExactJson(new TextDecoder('utf-8', { fatal: true }).decode(bytes), 'The body');
  } catch (cause) {
    throw new DroverError('INVALID_ARGUMENT', messageOf(cause), { cause });
  }
}

function parse(schema: z.ZodType, value: unknown, part: string): unknown {
  const { data, error } = schema.safeParse(value);
  if (!error) return data;
  const issues = error.issues.slice(0, 5).map(({ path, message }) => `${[part, ...path].join('.')}: ${message}`);
  throw new DroverError('INVALID_ARGUMENT', `${issues.join('; ')}.`);
}
