import { asPermanent, hasCode, KeptBetweenTurns, type Cipher } from '@drover/core';
import type { Emitted, InboxContent, InboxMessage, JournalChange, TraceCarrier } from '@drover/core';
import type { Claim } from '../claim/claim.js';
import { openEntry, openMessage, sealChange } from '../encryption/journal.js';
import { cipherFor } from '../encryption/outcomes.js';
import { PrintSealer, type PrintedPiece } from '../encryption/printed.js';
import { sealCarrier } from '../encryption/tasks.js';
import { sealText } from '../encryption/text.js';
import type { Engine } from '../engine.js';
import { toStoredEntry } from '../feeds/entries.js';
import { isChildOf } from '../hand-offs/child-id.js';
import type { HandOff } from '../hand-offs/relay.js';
import { SHARED } from '../layout/constants.js';
import { leaseLost } from '../leases/leases.js';
import { pairs, script } from '../scripts/script.js';
import { takeAsStockWorker } from '../stock/on-demand.js';
import { stampLine } from './log-lines.js';
import type { RunWrite, RunWriter } from './run-writer.js';

const readRun = script<unknown>('runs/read');
const JOURNAL_FIELD = 'j:';
const MAX_FIELDS_PER_CALL = 1000;
/** Each worker's copies of the inputs that claims leave out. */
const keptInputs = new WeakMap<Engine, KeptBetweenTurns<string>>();

/** What is stored with one running task. Values are text from `encode`. A write rejects with `LEASE_LOST` without the lease. */
export class RunStore {
  private written: Promise<unknown> | undefined;
  private emitted = 0;
  private printSealers: Partial<Record<'stdout' | 'stderr', PrintSealer>> | undefined;
  /** The input that the claim left out, once `readInput` has it. */
  largeInput: string | undefined;

  constructor(
    private readonly writer: RunWriter,
    private readonly claim: Claim,
    private readonly firstWrite?: Promise<void>,
  ) {}

  /** Tells the engine that a worker will run this task. It returns a store only if that leads to a write. */
  static accept(writer: RunWriter, claim: Claim): RunStore | undefined {
    const firstWrite = takeAsStockWorker(writer.engine, claim);
    return firstWrite && new RunStore(writer, claim, firstWrite);
  }

  /** Settles when every write so far has, and never rejects. An outcome must not overtake them. */
  get lastWrite(): Promise<unknown> | undefined {
    const { written, firstWrite } = this;
    return written && firstWrite ? Promise.all([written, firstWrite]) : (written ?? firstWrite);
  }

  setProgress(progress: string): Promise<void> {
    const stored = cipherFor(this.claim, this.cipher).seal(progress);
    return this.write((write) => (write.progress = stored));
  }

  addEmitted(items: Emitted[]): Promise<void> {
    return this.write((write) => {
      for (const item of items) {
        (write.emitted ??= []).push(toStoredEntry(this.cipher, this.claim, ++this.emitted, item));
      }
    });
  }

  addLog(line: string, attempt: number): Promise<void> {
    const text = sealText(cipherFor(this.claim, this.cipher), line);
    // The client that added such a job may parse its log.
    const stored = this.claim.options.wantsJson ? text : stampLine(text, attempt);
    return this.write((write) => (write.logs ??= []).push(stored) > SHARED.MAX_LOG_LINES && write.logs.shift());
  }

  addOutput(stream: 'stdout' | 'stderr', text: string): Promise<void> {
    if (this.cipher.sealsWith) {
      const sealer = ((this.printSealers ??= {})[stream] ??= new PrintSealer(this.cipher));
      return this.write((write) => (write[stream] = sealer.add(text, write[stream] as PrintedPiece | undefined)));
    }
    return this.write((write) => {
      const unsent = (write[stream] as string | undefined) ?? '';
      write[stream] = (unsent + sealText(this.cipher, text)).slice(-SHARED.MAX_OUTPUT_BYTES);
    });
  }

  setCheckpoint(checkpoint: string): Promise<void> {
    return this.write((write) => (write.checkpoint = this.cipher.seal(checkpoint)));
  }

  async readCheckpoint(): Promise<string> {
    return this.openText((await this.read({ part: 'checkpoint' })) as string | false);
  }

  markTrial(groupSize: number): Promise<void> {
    return this.write((write) => (write.trial = groupSize));
  }

  async readInput(): Promise<string> {
    if (this.claim.extras.inputSize === undefined) return this.openText(this.claim.data);
    this.largeInput ??= keptInputs.get(this.writer.engine)?.take(this.inputKey);
    this.largeInput ??= this.openText((await this.read({ part: 'input' })) as string | false) || undefined;
    if (this.largeInput === undefined) throw leaseLost();
    return this.largeInput;
  }

  /** For the next turn of a run that is about to be suspended. */
  keepInput(): void {
    if (this.largeInput === undefined) return;
    const kept = keptInputs.get(this.writer.engine) ?? new KeptBetweenTurns();
    keptInputs.set(this.writer.engine, kept);
    kept.put(this.inputKey, this.largeInput, this.largeInput.length);
  }

  /** `carrier` is the trace that its children continue. `began` is for the commit that begins the run, or begins it anew. */
  commit(change: JournalChange, carrier?: TraceCarrier, began?: number): Promise<void> {
    return this.write((write) => {
      (write.changes ??= []).push({ ...this.toWire(sealChange(this.cipher, change), carrier), began });
      // A new entry shows that the run is past whatever killed its worker. A change of position alone does not.
      const { lost, setbacks } = this.claim.extras;
      if ((lost || setbacks) && change.set?.length && !change.retraces) write.survived = true;
    });
  }

  async readJournal(): Promise<Map<string, string>> {
    const fields = await this.readPages<string>('journal');
    return new Map(fields.map(([field, value]) => this.toEntry(field.slice(JOURNAL_FIELD.length), value)));
  }

  async readEntries(keys: string[]): Promise<Map<string, string>> {
    const { token, started } = this.claim;
    const entries = new Map<string, string>();
    for (let at = 0; at < keys.length;) {
      const fields = keys.slice(at, at + MAX_FIELDS_PER_CALL).map((key) => JOURNAL_FIELD + key);
      const values = (await this.read({ part: 'entries', fields, token, started })) as (string | false)[] | false;
      if (!values) throw leaseLost();
      for (const value of values) {
        const key = keys[at++] as string;
        if (value !== false) entries.set(...this.toEntry(key, value));
      }
    }
    return entries;
  }

  async readInbox(): Promise<InboxMessage[]> {
    const messages = await this.readPages<number>('inbox');
    return messages.map(([sequence, json]) => {
      const content = JSON.parse(json) as InboxContent;
      // A job that was removed can leave children, whose ends come to the next job with its id.
      const isStray = content.type === 'child' && content.id !== '' && !isChildOf(this.claim, content);
      return isStray
        ? { type: 'wake', sequence }
        : { ...this.opening(() => openMessage(this.cipher, content)), sequence };
    });
  }

  private get cipher(): Cipher {
    return this.writer.engine.cipher;
  }

  private openText(stored: string | false): string {
    return this.opening(() => this.cipher.open(stored || ''));
  }

  private toEntry(key: string, stored: string): [string, string] {
    return [key, this.opening(() => openEntry(this.cipher, key, stored))];
  }

  /** Another attempt would find the same damage. */
  private opening<Value>(open: () => Value): Value {
    try {
      return open();
    } catch (error) {
      throw hasCode(error, 'DAMAGED') ? asPermanent(error) : error;
    }
  }

  /** An id can be used again, and an input can be edited before a retry. */
  private get inputKey(): string {
    const { id, enqueuedAt, extras } = this.claim;
    return `${id} ${enqueuedAt} ${extras.attempts} ${extras.inputSize}`;
  }

  private async readPages<Name>(part: 'journal' | 'inbox'): Promise<[Name, string][]> {
    const entries: [Name, string][] = [];
    let cursor = '0';
    do {
      const [next, flat] = (await this.read({ part, cursor })) as [string, (Name | string)[]];
      for (const entry of pairs<Name, string>(flat)) entries.push(entry);
      cursor = next;
    } while (cursor !== '0');
    return entries;
  }

  private async read(args: object): Promise<unknown> {
    await this.written;
    return this.writer.engine.run(readRun, this.claim.shard, { id: this.claim.jobId, ...args });
  }

  private async write(change: (write: RunWrite) => unknown): Promise<void> {
    const held = this.writer.write(this.claim, change);
    this.written = held.catch(() => {});
    if (!(await held)) throw leaseLost();
  }

  private toWire(
    {
      version,
      set,
      remove,
      consume,
      release,
      calls = [],
      cancels = [],
      position,
      waits,
      trace,
      attention,
    }: JournalChange,
    carrier: TraceCarrier | undefined,
  ): object {
    const parent = { id: this.claim.id, enqueuedAt: this.claim.enqueuedAt };
    const inherits = this.claim.options.meta ? true : undefined;
    const context = carrier && calls.length > 0 ? sealCarrier(this.cipher, carrier) : undefined;
    const posts: HandOff[] = [
      ...calls.map((call) => ({ type: 'call' as const, parent, trace: context, inherits, ...call })),
      ...cancels.map(({ call, queue, key }) => ({ type: 'cancel-call' as const, parent, call, queue, key })),
    ];
    return {
      version,
      position,
      waits,
      consume,
      release,
      set: set?.flatMap(([key, value]) => [JOURNAL_FIELD + key, value]),
      remove: remove?.map((key) => JOURNAL_FIELD + key),
      trace: trace?.length ? trace : undefined,
      attention: attention && attention.length > 0 && JSON.stringify(attention),
      posts: posts.length > 0 ? posts.map((entry) => JSON.stringify(entry)) : undefined,
    };
  }
}
