import { checkInteger, invalid, toEpochMillis, toMillis, type RateLimitOptions } from '@drover/core';
import { Option } from 'commander';

/** Turns a flag's text into its value. `flag` names it in errors. */
export type Parser<Value = unknown> = (text: string, flag: string) => Value;

export function flag(syntax: string, description: string, parse?: Parser): Option {
  const option = new Option(syntax, description);
  return parse ? option.argParser((text) => parse(text, option.long ?? syntax)) : option;
}

/** A flag that a variable can stand in for: `--metrics-port` is `DROVER_METRICS_PORT`. */
export function setting(syntax: string, description: string, parse?: Parser): Option {
  const option = new Option(syntax, description);
  const variable = variableOf(option);
  option.env(variable);
  const source = (text: string) => (process.env[variable] === text ? variable : (option.long ?? syntax));
  return parse ? option.argParser((text) => parse(text, source(text))) : option;
}

/** A switch whose variable is `true` or `false`. Commander would take any value, `false` included, for on. */
export function toggle(syntax: string, description: string): Option {
  const option = new Option(syntax, description);
  option.description += ` (env: ${variableOf(option)}=${!option.negate})`;
  return option;
}

/** The value of a `toggle`, from its flag or else its variable. */
export function toggled(given: boolean | undefined, variable: string): boolean | undefined {
  const text = process.env[variable];
  if (given !== undefined || text === undefined) return given;
  if (!/^(true|false|1|0)$/i.test(text)) throw invalid(variable, 'true or false', text);
  return /^(true|1)$/i.test(text);
}

function variableOf(option: Option): string {
  return `DROVER_${option.name().replace(/^no-/, '').replaceAll('-', '_').toUpperCase()}`;
}

/** A flag that is given once for each `name=value`. */
export function pairsFlag(syntax: string, description: string): Option {
  const option = new Option(syntax, `${description}; repeat it for more`);
  return option.argParser((text, earlier: Record<string, string> | undefined) => {
    const at = text.indexOf('=');
    if (at < 1) throw invalid(option.long ?? syntax, 'of the form name=value', text);
    return { ...earlier, [text.slice(0, at)]: text.slice(at + 1) };
  });
}

export function integer(min: number, max?: number): Parser<number> {
  return (text, name) => checkInteger(/^-?\d+$/.test(text) ? Number(text) : text, name, min, max);
}

export const port = integer(0, 65_535);

export const duration: Parser<number> = (text, name) => {
  // Seconds in most commands, milliseconds in the library: neither is assumed.
  if (/^[\d.]+$/.test(text) && Number(text) !== 0) {
    throw invalid(name, `a duration with its unit, such as ${text}s`, text);
  }
  return text === '0' ? 0 : toMillis(text, name);
};

export const moment: Parser<Date> = (text, name) => {
  try {
    return new Date(toEpochMillis(text, name));
  } catch {
    throw invalid(name, 'a time with its offset, such as 2030-01-31T08:00:00Z', text);
  }
};

/** A time, or a duration that stands for that long ago. */
export const pastMoment: Parser<Date> = (text, name) =>
  /^\d{4}-/.test(text) ? moment(text, name) : new Date(Math.max(0, Date.now() - duration(text, name)));

export const list: Parser<string[]> = (text) => text.split(',').map((item) => item.trim());

/** `100/1s`, or `100/s`. */
export const rate: Parser<RateLimitOptions> = (text, name) => {
  const [, max, per] = /^(\d+)\/(.+)$/.exec(text) ?? [];
  if (!max || !per) throw invalid(name, 'a count for each period, such as 100/1s or 5000/h', text);
  return { max: integer(1)(max, name), per: duration(/^[\d.]/.test(per) ? per : `1${per}`, name) };
};

/** `clear` stands for `null`, which Commander would turn into an empty string. `orCleared` converts it afterwards. */
export type Clearable<Value> = Value | 'clear';

export function clearable<Value>(parse: Parser<Value>): Parser<Clearable<Value>> {
  return (text, name) => (text === 'clear' ? text : parse(text, name));
}

export function orCleared<Value>(value: Clearable<Value>): Value | null {
  return value === 'clear' ? null : value;
}
