import { useFleet } from '../data/fleet.js';
import { pointsOf } from '../data/history.js';
import { compact, roughly } from '../format.js';
import { Chart } from '../parts/chart.js';

/** Of one queue, or of all together. */
export function Activity({ queue }: { queue?: string }) {
  const points = pointsOf(useFleet().history, queue);
  return (
    <div class="charts">
      <Chart
        title="Throughput"
        points={points}
        series={{ completed: 'Completed', failed: 'Failed' }}
        format={(rate) => `${compact(rate)}/s`}
      />
      <Chart title="Mean latency" points={points} series={{ waitTime: 'Waited', runTime: 'Ran' }} format={roughly} />
      <Chart title="Backlog" points={points} series={{ waiting: 'Waiting' }} format={compact} />
    </div>
  );
}
