import { summarizeError, toErrorRecord, type ErrorRecord, type Logger } from '@drover/core';
import { paint, printable, printableLines, type Style } from './text.js';

export const LOG_LEVELS = ['debug', 'info', 'warn', 'error', 'silent'] as const;
export const LOG_FORMATS = ['pretty', 'json'] as const;

export interface LogFlags {
  logLevel?: (typeof LOG_LEVELS)[number];
  logFormat?: (typeof LOG_FORMATS)[number];
}

interface LogRecord extends Record<string, unknown> {
  level: string;
  time: string;
  msg?: string;
  err?: ErrorRecord;
}

const LEVEL_STYLES: Record<string, Style> = { debug: 'gray', info: 'green', warn: 'yellow', error: 'red' };

/** A pino logger: readable on a terminal, and a JSON object a line elsewhere. */
export async function createLogger(
  { logLevel = 'info', logFormat }: LogFlags,
  stream: { fd: number; isTTY: boolean } = process.stdout,
): Promise<Logger> {
  const { pino, destination, stdTimeFunctions } = await import('pino');
  // Synchronous: nothing is lost in a crash, and a slow reader cannot make lines pile up in memory.
  const sink = destination({ dest: stream.fd, sync: true });
  const pretty = logFormat ? logFormat === 'pretty' : stream.isTTY;
  return pino<never, false>(
    {
      level: logLevel,
      timestamp: stdTimeFunctions.isoTime,
      formatters: { level: (level) => ({ level }) },
      // pino's own serializer copies every property, and an error's properties may hold credentials.
      serializers: { err: toErrorRecord },
      ...(pretty && { base: null }),
    },
    pretty ? { write: (line) => void sink.write(`${formatLogLine(JSON.parse(line) as LogRecord)}\n`) } : sink,
  );
}

export function formatLogLine({ level, time, msg = '', err, ...fields }: LogRecord): string {
  const pairs = Object.entries(fields).map(([name, value]) => {
    const text = typeof value === 'string' && /^[^\s"]+$/.test(value) ? value : JSON.stringify(value);
    return ` ${paint('dim', `${printable(name)}=`)}${printable(text)}`;
  });
  const clock = paint('dim', new Date(time).toTimeString().slice(0, 8));
  const cause = err ? `: ${paint('red', printable(summarizeError(err)))}` : '';
  const frames = level === 'error' ? (err?.stack?.match(/^ +at .*/gm) ?? []) : [];
  const stack = frames.length > 0 ? `\n${paint('dim', printableLines(frames.join('\n')))}` : '';
  return `${clock} ${paint(LEVEL_STYLES[level], level.padEnd(5))} ${printable(msg)}${cause}${pairs.join('')}${stack}`;
}
