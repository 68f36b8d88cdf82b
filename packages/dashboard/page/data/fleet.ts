import type { NodeReport, QueueReport } from '@drover/admin';
import { createContext } from 'preact';
import { useContext, useRef } from 'preact/hooks';
import { api, type Caller } from './api.js';
import type { Wire } from './request.js';
import { withReading, type Reading } from './throughput.js';
import { useLoad, type Load } from './use-load.js';

/** What every view has at hand. */
export interface Fleet extends Caller {
  /** Redis's clock when it was read. Ages are counted from it, so a browser's wrong clock does not matter. */
  now: number;
  queues: Wire<QueueReport>[];
  nodes: Wire<NodeReport>[];
  /** The last few, for rates. */
  readings: Reading[];
}

export const LIVE = { every: 2000 };

export const FleetContext = createContext<Fleet | undefined>(undefined);

export function useFleet(): Fleet {
  const fleet = useContext(FleetContext);
  if (!fleet) throw new Error('The fleet has not been read yet.');
  return fleet;
}

export function useFleetReadings(): Load<Fleet> {
  const readings = useRef<Reading[]>([]);

  async function read(signal: AbortSignal): Promise<Fleet> {
    const [caller, report, nodes] = await Promise.all([api.caller(signal), api.queues(signal), api.nodes(signal)]);
    const reading = { at: Date.parse(report.time), queues: report.items };
    readings.current = withReading(readings.current, reading);
    return { ...caller, now: reading.at, queues: reading.queues, nodes, readings: readings.current };
  }

  return useLoad('fleet', read, LIVE);
}
