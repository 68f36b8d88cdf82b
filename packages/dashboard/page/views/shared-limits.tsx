import type { SharedLimitReport } from '@drover/admin';
import { api } from '../data/api.js';
import { LIVE } from '../data/fleet.js';
import { withStops } from '../data/hold-ups.js';
import type { Wire } from '../data/request.js';
import { useLoad } from '../data/use-load.js';
import { count, NONE } from '../format.js';
import { Action, PauseOrResume } from '../parts/action.js';
import { View } from '../parts/layout.js';
import { Loaded } from '../parts/loaded.js';
import { Table } from '../parts/table.js';
import { Name, QueueName } from '../parts/values.js';
import { editSharedLimit } from './limits.js';
import { EndHold, Held, LimitsInForce } from './queues.js';

export function SharedLimits() {
  const load = useLoad('shared limits', api.sharedLimits, LIVE);
  return (
    <View title="Shared limits">
      <Loaded load={load} what="the shared limits">
        {(limits) => (
          <div class="card">
            <Table
              label="Shared limits"
              rows={limits}
              keyOf={({ name }) => name}
              empty="No worker has declared a shared limit."
              columns={[
                {
                  title: 'Name',
                  cell: (limit) => [
                    <strong>
                      <Name of={limit.name} />
                    </strong>,
                    ' ',
                    <Held {...limit} />,
                  ],
                },
                { title: 'Waiting', kind: 'number', cell: ({ waiting }) => count(waiting) },
                { title: 'Running', kind: 'number', cell: ({ active }) => count(active) },
                { title: 'Waiting in', kind: 'text', cell: (limit) => <WaitingIn {...limit} /> },
                { title: 'Limits', cell: (limit) => <LimitsInForce of={limit} /> },
                { title: 'Actions', kind: 'actions', cell: (limit) => <SharedLimitActions limit={limit} /> },
              ]}
            />
          </div>
        )}
      </Loaded>
    </View>
  );
}

function WaitingIn({ queues }: Pick<SharedLimitReport, 'queues'>) {
  if (queues.length === 0) return <span class="muted">{NONE}</span>;
  return (
    <>
      {queues.map(({ name, waiting }, index) => [index > 0 && ', ', <QueueName name={name} />, ` (${count(waiting)})`])}
    </>
  );
}

function SharedLimitActions({ limit }: { limit: Wire<SharedLimitReport> }) {
  const { name, paused } = limit;
  const pause = () => api.steerSharedLimit(name, 'pause').then(() => `Paused ${name}.`);
  const resume = () =>
    api.steerSharedLimit(name, 'resume').then(() => withStops(`Resumed ${name}.`, { ...limit, paused: false }));
  return (
    <>
      <EndHold name={name} of={limit} end={() => api.steerSharedLimit(name, 'end-hold')} />
      <Action label="Limits" on={`of ${name}`} run={() => editSharedLimit(limit)} />
      <PauseOrResume name={name} paused={paused} pause={pause} resume={resume} />
    </>
  );
}
