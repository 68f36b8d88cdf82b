import type { NodeReport, QueueReport } from '@drover/admin';
import { createContext } from 'preact';
import { useContext, useRef } from 'preact/hooks';
import { api, type Caller } from './api.js';
import { extend, type Interval, type Reading } from './history.js';
import type { Wire } from './request.js';
import { useLoad, type Load } from './use-load.js';

/** What every view has at hand. */
export interface Fleet extends Caller {
  /** Redis's clock when it was read. Ages are counted from it, so a browser's wrong clock does not matter. */
  now: number;
  queues: Wire<QueueReport>[];
  nodes: Wire<NodeReport>[];
  history: Interval[];
}

export const LIVE = { every: 2000 };
/** Rates over a shorter time, as after an operator's change, would be noise. */
const SHORTEST_INTERVAL = 1000;

export const FleetContext = createContext<Fleet | undefined>(undefined);

export function useFleet(): Fleet {
  const fleet = useContext(FleetContext);
  if (!fleet) throw new Error('The fleet has not been read yet.');
  return fleet;
}

export function useFleetReadings(): Load<Fleet> {
  const past = useRef<{ reading?: Reading; history: Interval[] }>({ history: [] }).current;

  async function read(signal: AbortSignal): Promise<Fleet> {
    const [caller, report, nodes] = await Promise.all([api.caller(signal), api.queues(signal), api.nodes(signal)]);
    const reading = { at: Date.parse(report.time), queues: report.items };
    if (!past.reading || Math.abs(reading.at - past.reading.at) >= SHORTEST_INTERVAL) {
      past.history = extend(past.history, past.reading ?? reading, reading);
      past.reading = reading;
    }
    return { ...caller, now: reading.at, queues: reading.queues, nodes, history: past.history };
  }

  return useLoad('fleet', read, { ...LIVE, whileHidden: true });
}
