import type { after } from '@drover/core';

/** Takes a singleton's regular calls to its one server along with other calls of the process, so that they cost no command. */
export interface Courier {
  /** How long to rest between two touches, or two looks at another's lease. */
  readonly every: number;
  /** The timer for such a rest. */
  readonly after: typeof after;
  read<Reply>(command: string, key: string): Promise<Reply>;
  carry<Reply>(script: {
    source: string;
    keys: string[];
    values: (string | number)[];
    decode(reply: unknown): Reply;
    alone(): Promise<Reply>;
  }): Promise<Reply>;
}
