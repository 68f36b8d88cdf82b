import type { Harm } from './faults.js';
import type { Run, Task } from './histories.js';

export interface Fault {
  name: string;
  from: number;
  to: number;
  harms: Harm[];
}

/** Says what the faults of a run explain. */
export class Excuses {
  constructor(
    private readonly evidence: { faults: Fault[]; lease: number },
    /** The runs that blocked their event loop, in order within each process. */
    private readonly blocks: Run[],
  ) {}

  /** Whether a fault may have taken this run's lease. A lease is lost some time after its fault begins. */
  mayHaveLost(run: Run): boolean {
    const hits = ({ takesLeases }: Harm) => takesLeases === 'all' || takesLeases === run.process;
    return this.during(this.heldFrom(run), this.heldUntil(run), hits);
  }

  /** Whether its process may have stood still between the claim and the start. */
  mayBeLate(run: Run): boolean {
    const hits = ({ takesLeases, rollsBack }: Harm) => takesLeases === run.process || rollsBack;
    return this.during(this.heldFrom(run), run.from, hits);
  }

  mayBeUndone(at: number): boolean {
    return this.during(at, at, ({ rollsBack }) => rollsBack);
  }

  mayHaveBeenFull(from: number, to: number): boolean {
    return this.during(from, to, ({ fillsRedis }) => fillsRedis);
  }

  /** Whether another of its runs may be the one that counted. */
  isInDoubt({ runs }: Task, run: Run): boolean {
    return runs.length > 1 && run.recordedAt === undefined;
  }

  /** A task that was claimed together with one that blocks starts only after the block. */
  private heldFrom({ process, from }: Run): number {
    const { lease } = this.evidence;
    const isJustBefore = ({ to = Infinity }: Run) => to <= from && from <= to + lease;
    return this.blocks.find((block) => block.process === process && isJustBefore(block))?.from ?? from;
  }

  /** An outcome that is unsent when a block or a cut begins stays so until that ends. */
  private heldUntil({ process, to = Infinity, recordedAt = Infinity }: Run): number {
    const { faults, lease } = this.evidence;
    const blocks = this.blocks.filter((block) => block.process === process);
    const cuts = faults.filter(({ harms }) => harms.some(({ cutsCalls }) => cutsCalls));
    let until = to;
    for (const holdUp of [...blocks, ...cuts].sort((a, b) => a.from - b.from)) {
      if (holdUp.from <= Math.min(until + lease, recordedAt)) until = Math.max(until, holdUp.to ?? Infinity);
    }
    return until;
  }

  private during(from: number, to: number, matches: (harm: Harm) => unknown): boolean {
    const { faults, lease } = this.evidence;
    return faults.some((fault) => fault.from <= to + lease && from - lease <= fault.to && fault.harms.some(matches));
  }
}
