import { performance } from 'node:perf_hooks';
import { Abortable, blobsOver, decode, fromErrorRecord, producerOver, RunContext } from '@drover/core';
import type { Blobs, Deps, Journal, Meta, Producer, RunFacts, RunPort, RunStorage, Sink } from '@drover/core';
import { proxyOf, type Part, type Proxied } from '../channel/port-proxy.js';
import type { Peer } from '../channel/peer.js';
import type { JournalState, RunItem, RunMessage } from '../channel/protocol.js';
import type { Send } from './output.js';

export interface ContextHost {
  readonly deps: Deps;
  readonly peer: Peer;
  readonly send: Send;
}

/** What a task's `ctx` stands on inside a process: the port of the same task in the pool. */
export class ProxyPort implements RunPort {
  readonly facts: RunFacts;
  readonly abortable = new Abortable();
  readonly ctx: RunContext;
  /** Those of the journal's `onMessage`. */
  readonly messageListeners = new Set<() => void>();
  private watches = 0;
  private openedJournal: Journal | undefined;
  private openedProducer: Producer | undefined;

  constructor(
    private readonly host: ContextHost,
    private readonly message: RunMessage,
    { facts, input, meta, aborted }: RunItem,
    private readonly item: number,
  ) {
    this.facts = facts;
    // No middleware runs here, so nothing reads a deferred input from `ctx`.
    this.ctx =
      input === undefined
        ? RunContext.deferringInput(this, () => '', decode(meta) as Meta)
        : new RunContext(this, decode(input), decode(meta) as Meta);
    if (aborted) this.abortable.abort(fromErrorRecord(aborted));
  }

  get storage(): RunStorage {
    return this.proxy('storage');
  }

  get journal(): Journal {
    return (this.openedJournal ??= this.openJournal());
  }

  get producer(): Producer {
    return (this.openedProducer ??= producerOver(this.openSink(), { maxDataSize: this.facts.maxDataSize }));
  }

  get blobs(): Blobs {
    return blobsOver(this.proxy('blobs'), this.facts.id);
  }

  get deps(): Deps {
    return this.host.deps;
  }

  get process(): RunPort['process'] {
    const { send } = this.host;
    const { run } = this.message;
    return {
      ready: () => send({ type: 'free', run }),
      watch: (timeout) => {
        const message = { type: 'watch', run, watch: ++this.watches } as const;
        send({ ...message, timeout });
        return () => send(message);
      },
    };
  }

  private openSink(): Sink {
    const readData: Sink['readData'] = async (id) => {
      const found = await this.proxy('runData').read(id);
      const stored = found?.stored && { ...found.stored, texts: await this.host.peer.collect(found.stored.texts) };
      return found && { ...found, stored };
    };
    return Object.create(this.proxy('sink'), { readData: { value: readData } });
  }

  private openJournal(): Journal {
    const { peer } = this.host;
    const remote = this.proxy('journal');
    /** From this machine's monotonic clock to the store's. Each reading that arrives sets it afresh. */
    let offset = 0;
    const update = ({ now, ...state }: JournalState) => {
      Object.assign(journal, state);
      offset = now - performance.now();
    };
    const journal: Journal = {
      version: undefined,
      crashes: 0,
      turn: 0,
      enqueuedAt: 0,
      now: () => Math.round(performance.now() + offset),
      load: async () => new Map(await peer.collect(await remote.load())),
      read: async (keys) => new Map(await peer.collect(await remote.read(keys))),
      inbox: async () => peer.collect(await remote.inbox()),
      commit: (change) => remote.commit(change).then(update),
      sleep: (until, signal) => remote.sleep(until, signal).then(update),
      hold: remote.hold,
      suspend: remote.suspend,
      onMessage: (listener) => {
        this.messageListeners.add(listener);
        return () => this.messageListeners.delete(listener);
      },
    };
    if (this.message.journal) update(this.message.journal);
    return journal;
  }

  private proxy<Name extends Part>(part: Name): Proxied<Name> {
    return proxyOf(this.host.peer, part, { run: this.message.run, item: this.item, trace: this.message.trace });
  }
}
