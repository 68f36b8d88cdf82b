import { STATUS_CODES } from 'node:http';
import type { ErrorRecord } from '@drover/core';
import { PLACEHOLDERS } from './placeholders.js';
import { isSystemCode } from './system-codes.js';

// What errors of one kind have in common: the text without what differs from task to task, and with what names the kind.

const MAX_MESSAGE = 4096;

const anyOf = (...patterns: RegExp[]) => patterns.map(({ source }) => `(?:${source})`).join('|');

const MONTH = /(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]{0,6}/.source;
const DAY = `\\b(?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]{0,6},? )?(?:${MONTH} \\d{1,2}(?:st|nd|rd|th)?|\\d{1,2} ${MONTH})\\b(?:,? \\d{4})?`;
const CLOCK = /\d{1,2}:\d\d(?::\d\d(?:\.\d+)?)?(?:\s?[AaPp][Mm]\b)?(?: ?(?:Z|GMT|UTC))?(?:[+-]\d\d:?\d\d)?/.source;

/** The parts that may differ, in the order in which they are tried. See `standIn` for what becomes of each. */
const PARTS = {
  fixed: /\p{Cc}\[[\d;]*m|\bHTTP\/\d(?:\.\d)?/u.source,
  url: /\b[a-z][a-z\d+]{1,15}:\/\/[^\s"'`<>]*[^\s"'`<>.,:;)\]]/.source,
  value: anyOf(
    /(?<![\p{L}\d])"(?:[^"\\\n]|\\.)*"/u,
    /(?<![\p{L}\d])'(?:[^'\n]|'(?=\p{L}))*'(?!\p{L})/u,
    /`[^`\n]*`|“[^“”\n]*”|‘[^‘’\n]*’|«[^«»\n]*»/,
    /(?<=\)=)\([^()\n]*\)|(?<=\w=)[^\s"'`,;&()[\]{}]+/,
  ),
  address: anyOf(
    /(?<![\p{L}\d_.%+'-])[\p{L}\d_.%+'-]+@[\p{L}\d-]+(?:\.[\p{L}\d-]+)*/u,
    /\b\d{1,3}(?:\.\d{1,3}){3}(?::\d+)?\b/,
    /(?<![\w:])\[?(?:[\da-f]{0,4}:){1,7}:[\da-f:.]*[\da-f](?:\]:\d+|\])?(?!\w)/,
    /\[?\b(?:[\da-f]{1,4}:){5,8}[\da-f]{1,5}\b(?:\]:\d+|\])?/,
    /(?<=\b(?:ENOTFOUND|EAI_AGAIN) )[\w.-]+/,
    /\b\d{1,5}[A-Za-z]? (?:\p{Lu}[\p{L}'.]{0,30} ){1,3}(?:St(?:reet)?|R(?:oa)?d|Ave(?:nue)?|Lane|Drive|Way|Boulevard|Blvd)\b(?:,(?: \p{Lu}[\p{L}\d]{0,30}){1,4}){0,3}/u,
  ),
  time: `(?:${DAY}|\\b\\d{4}-\\d\\d-\\d\\d(?![\\d-]))(?:(?:T|,? (?:at )?)${CLOCK}(?: \\([A-Za-z ]+ Time\\))?)?|\\b${CLOCK}(?![\\w:])`,
  path: anyOf(
    /(?<![\p{L}\d_)\]/])(?:\.{0,2}\/|[A-Z]:\\)[^\s"'`<>]*[^\s"'`<>.,:;)\]]/u,
    /(?<![\p{L}\d_./-])[\p{L}\d_./-]+\.(?:csv|docx?|gif|gz|jpe?g|mp[34]|pdf|png|txt|webp|xlsx?|zip)\b/u,
  ),
  id: /\beyJ[\w-]+\.[\w-]+\.[\w-]*|(?<![\w+/])(?=[A-Za-z\d+/]{0,30}[\d+])[A-Za-z\d+/]{24,}={0,2}(?![\w-])/.source,
  word: /(?:(?<![\p{L}\d])[-+#$€£])?[\p{L}\d_]+(?:-+[\p{L}\d_]+|(?<=\d)[.,:/]\d[\p{L}\d_]*)*/u.source,
};
const PART = new RegExp(
  Object.entries(PARTS)
    .map(([name, source]) => `(?<${name}>${source})`)
    .join('|'),
  'gu',
);
const UNQUOTED = /[^"'`“‘«](?:.*[^"'`”’»])?/;

/** What stands before a code. "zip code" and its like are data. */
const CODE_LABEL =
  /(?:(?:\b(?:status|error|err|exit|\w+(?:ed|s|error|failure) with|response|result|return|http|sql|close|declined?|failure|reason)[ _-]?|(?<!\w ?))code|status|\b(?:errno|error(?!:)|sqlstate|signal|smtp|hresult|exited(?: with)?|closed with|http(?:\/[\d.]+)?))["']?(?: is| was| of)?[ :=#([]{0,3}$/i;
const CODE = /^(?:-?\d{1,6}|0x[\dA-Fa-f]{1,8}|(?=.*\d)[A-Z\d]{3,6}|[A-Z]+_[A-Z\d_]{1,40}|[A-Za-z_.]{2,60})$/;
/** Needs no label: HTTP's with a prefix, SMTP's extended ones, and those of Prisma, MongoDB and Oracle. */
const KNOWN_CODE = /^(?:(?:(?:err_)?http|status)[_-]?[1-5]\d\d|[45]\.[0-7]\.\d{1,2}|P[12]0\d\d|E1100\d|ORA-\d{5})$/i;
/** Of proxies and of mail servers. */
const OTHER_STATUSES = /^(?:499|52\d|53[05]|45[0-4]|55[0-4])$/;
/** What stands before an HTTP status, and before other numbers too. */
const STATUS_LABEL =
  /(?:^|\b(?:respon(?:se|ded)|return(?:s|ed)|error|said|replied|answered|received|got|gave(?: us)?|was|an?|failed|rejected|upstream|api|server|gateway)(?: with)?(?: an?)?|:\/\/\S+|<path>|[-=]>|[→:([])[ :([]{0,3}$/i;
const AFTER_STATUS =
  /^(?: ?$|[^\w ]| [^a-z]| [a-z]+_| (?:for|from|on|at|after|again|instead|while|when|status|error|response)\b)/;
/** "Order 404: not found" names an order, and "Stripe 404" a status. */
const FIRST_WORD = /^(?!an? |api|error|gateway|got|received|response|server|upstream)\w+ $/i;
/** What stands before a quoted reason, as in a reply's JSON. */
const REASON_LABEL =
  /(?:\b(?:err|error|cause|reason|message|msg|detail|declined|said|failed with)|error_?(?:message|description))["']?(?:[:=] ?|(?<=said|with) )$/i;
/** What stands before a quoted name from the program or its database, and not from a task. */
const NAME_LABEL =
  /(?:\((?:reading|setting)|\b(?:constraint|relation|column|table|property|field|method|function|module|package|step|type|reason))["']?[ :=]{1,2}$/i;
const NAME = /^[A-Za-z_$@][A-Za-z_$@./-]{0,79}$/;
const CONSTANT = /^[A-Z]+(?:_[A-Z]+)+$/;
const TERM = /^(?:s3|ec2|utf-?(?:8|16)|sha-?\d{1,3}|md5|oauth2|base64|ipv[46]|http2|x509|[1-5]xx)$/i;

/** One line, with the error's code, causes and inner errors. */
export function errorPattern({ name, code, message, errors = [], cause }: ErrorRecord): string {
  const own = [code === undefined ? name : `${name} [${code}]`, messagePattern(message)].filter(Boolean).join(': ');
  const inner = [...new Set(errors.map(errorPattern))].sort().join('; ');
  return `${own}${inner && ` (${inner})`}${cause ? `, caused by ${errorPattern(cause)}` : ''}`;
}

function messagePattern(whole: string, isQuoted = false): string {
  const message = whole.slice(0, MAX_MESSAGE);
  let [pattern, end] = ['', 0];
  for (const { 0: text, index, groups = {} } of message.matchAll(PART)) {
    const kind = Object.keys(groups).find((name) => groups[name] !== undefined) ?? '';
    pattern += message.slice(end, index);
    end = index + text.length;
    const [before, after] = [pattern.slice(-80), message.slice(end, end + 40)];
    const isReason = kind === 'value' && !isQuoted && REASON_LABEL.test(before);
    pattern += isReason
      ? text.replace(UNQUOTED, (bare) => messagePattern(bare, true))
      : standIn(kind, text, before, after);
  }
  return (pattern + message.slice(end))
    .replace(/-?<id>-*/g, '<id>')
    .replace(PLACEHOLDERS, (run) => run.slice(0, run.indexOf('>') + 1))
    .replace(/\s+/g, ' ')
    .trim();
}

function standIn(kind: string, text: string, before: string, after: string): string {
  if (kind === 'fixed') return text;
  if (kind === 'url') {
    const [, scheme, host = ''] = /^(.*?\/\/)(?:[^/?#]*@)?([^/?#]*)/.exec(text) ?? [];
    return `${scheme}${messagePattern(host)}/<path>`;
  }
  if (kind === 'word') {
    if (!looksLikeData(text) || isCode(text, before, after)) return text;
    return /^\W?[\d.,]+(?:[kmg]b|ms|[smhd])?$/i.test(text) ? '<n>' : '<id>';
  }
  if (kind === 'value') {
    const bare = UNQUOTED.exec(text)?.[0] ?? '';
    const isKey = /[{,]\s*$/.test(before) && after.startsWith(':');
    if (CONSTANT.test(bare) || isCode(bare, before, after)) return text;
    if (NAME.test(bare) && (isKey || NAME_LABEL.test(before))) return text;
  }
  return `<${kind}>`;
}

function looksLikeData(word: string): boolean {
  if (/\d/.test(word)) return !TERM.test(word);
  if (/^[a-f]{8,}$|^[a-z]{2,5}_(?=.*[a-z])(?=.*[A-Z])[A-Za-z]{8,}$/.test(word)) return true;
  // Random letters change case far more often than a name in camel case does.
  return (
    word.length >= 12 && /[A-Z]{2}/.test(word) && (word.match(/[a-z][A-Z]|[A-Z][a-z]/g)?.length ?? 0) * 4 > word.length
  );
}

function isCode(text: string, before: string, after: string): boolean {
  if (isSystemCode(text) || KNOWN_CODE.test(text) || (CODE.test(text) && CODE_LABEL.test(before))) return true;
  if (/^\d{3,6}$/.test(text) && /\w error: $/i.test(before) && AFTER_STATUS.test(after)) return true;
  if (!/^[345]\d\d$/.test(text)) return false;
  const phrase = STATUS_CODES[text];
  if (phrase && after.replace(/^[ :(-]+/, '').startsWith(phrase)) return true;
  if (!phrase && !OTHER_STATUSES.test(text)) return false;
  return FIRST_WORD.test(before) ? after === '' : STATUS_LABEL.test(before) && AFTER_STATUS.test(after);
}
