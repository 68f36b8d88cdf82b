import type * as OpenTelemetry from '@opentelemetry/api';
import { isError } from '../data/built-ins.js';
import { BrokenInstallation } from '../dependencies/broken-installation.js';
import { requireOpenTelemetry } from '../dependencies/opentelemetry.cjs';
import { toErrorRecord } from '../errors/error-record.js';
import { PutBack, Snooze, Suspended } from '../run/control-errors.js';

/** Trace context as text, to store with a task or send to a pool's process. */
export type TraceCarrier = Record<string, string>;

export interface SpanSpec {
  name: string;
  kind?: 'PRODUCER' | 'CONSUMER';
  attributes?: Record<string, string | number>;
  /** Where the trace goes on from, in place of the active context. */
  parent?: TraceCarrier;
}

export interface Tracing {
  /** Runs `work` in a new active span, which ends when it settles. */
  span<Value>(
    spec: SpanSpec,
    work: (annotate: (name: string, value: string) => void) => Value,
  ): Promise<Awaited<Value>>;
  /** The active context, if there is one. */
  carrier(): TraceCarrier | undefined;
  /** Runs `work` with `carrier` as the active context. */
  resume<Value>(carrier: TraceCarrier | undefined, work: () => Value): Value;
}

const REGISTRATION = Symbol.for('opentelemetry.js.api.1');
let loaded: Tracing | undefined;

/** Undefined unless the application has registered a tracer provider, so that tracing costs nothing without one. */
export function tracing(): Tracing | undefined {
  if (!(globalThis as { [REGISTRATION]?: { trace?: unknown } })[REGISTRATION]?.trace) return undefined;
  return (loaded ??= createTracing());
}

/** The name, kind and attributes that OpenTelemetry's messaging conventions give an operation on a queue. */
export function messagingSpan(
  operation: 'send' | 'process',
  queue: string,
  task: string,
  extra?: SpanSpec['attributes'],
): SpanSpec {
  return {
    name: `${operation} ${queue}`,
    kind: operation === 'send' ? 'PRODUCER' : 'CONSUMER',
    attributes: {
      'messaging.system': 'drover',
      'messaging.operation.name': operation,
      'messaging.operation.type': operation,
      'messaging.destination.name': queue,
      'drover.task': task,
      ...extra,
    },
  };
}

function createTracing(): Tracing {
  const api = requireOpenTelemetry() as typeof OpenTelemetry | Error;
  if (!('trace' in api)) throw new BrokenInstallation('@opentelemetry/api', api);
  const { context, propagation, trace, ROOT_CONTEXT, SpanKind, SpanStatusCode } = api;
  const extract = (carrier: TraceCarrier) => propagation.extract(ROOT_CONTEXT, carrier);

  function recordFailure(span: OpenTelemetry.Span, error: unknown): void {
    if (error instanceof Snooze || error instanceof Suspended || error instanceof PutBack) return;
    const { name, message, stack, code } = toErrorRecord(error);
    span.recordException(isError(error) ? { name, message, stack, code } : message);
    span.setAttribute('error.type', isError(error) ? name : '_OTHER');
    span.setStatus({ code: SpanStatusCode.ERROR, message });
  }

  return {
    span<Value>(
      { name, kind, attributes, parent }: SpanSpec,
      work: (annotate: (name: string, value: string) => void) => Value,
    ) {
      const options = { kind: SpanKind[kind ?? 'INTERNAL'], attributes };
      const run = async (span: OpenTelemetry.Span): Promise<Awaited<Value>> => {
        try {
          return await work((key, value) => span.setAttribute(key, value));
        } catch (error) {
          recordFailure(span, error);
          throw error;
        } finally {
          span.end();
        }
      };
      return trace
        .getTracer('drovermq')
        .startActiveSpan(name, options, parent ? extract(parent) : context.active(), run);
    },
    carrier() {
      const carrier: TraceCarrier = {};
      propagation.inject(context.active(), carrier);
      return Object.keys(carrier).length > 0 ? carrier : undefined;
    },
    resume: (carrier, work) => (carrier ? context.with(extract(carrier), work) : work()),
  };
}
