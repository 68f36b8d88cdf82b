import { Abortable, blobsOver, decode, fromErrorRecord, producerOver, RunContext } from '@drover/core';
import type { Blobs, Deps, Meta, Producer, RunFacts, RunPort, RunStorage } from '@drover/core';
import { proxyOf, type Part, type Proxied } from '../channel/port-proxy.js';
import type { Peer } from '../channel/peer.js';
import type { RunItem, RunMessage } from '../channel/protocol.js';
import { ProxyJournal } from './journal.js';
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
  private watches = 0;
  private openedJournal: ProxyJournal | undefined;
  private openedProducer: Producer | undefined;

  constructor(
    private readonly host: ContextHost,
    private readonly message: RunMessage,
    { facts, input, meta, aborted }: RunItem,
    private readonly item: number,
  ) {
    this.facts = facts;
    this.ctx = new RunContext(this, decode(input), decode(meta) as Meta).spreadable();
    if (aborted) this.abortable.abort(fromErrorRecord(aborted));
  }

  get storage(): RunStorage {
    return this.proxy('storage');
  }

  get journal(): ProxyJournal {
    return (this.openedJournal ??= new ProxyJournal(this.proxy('journal'), this.host.peer, this.message.journal));
  }

  get producer(): Producer {
    return (this.openedProducer ??= producerOver(this.proxy('sink'), { maxDataSize: this.facts.maxDataSize }));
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

  private proxy<Name extends Part>(part: Name): Proxied<Name> {
    return proxyOf(this.host.peer, part, { run: this.message.run, item: this.item, trace: this.message.trace });
  }
}
