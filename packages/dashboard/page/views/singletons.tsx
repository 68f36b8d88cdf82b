import type { SingletonReport } from '@drover/admin';
import { api } from '../data/api.js';
import { LIVE } from '../data/fleet.js';
import type { Wire } from '../data/request.js';
import { useLoad } from '../data/use-load.js';
import { NONE } from '../format.js';
import { Action, PauseOrResume } from '../parts/action.js';
import { ask } from '../parts/dialog.js';
import { View } from '../parts/layout.js';
import { Loaded } from '../parts/loaded.js';
import { Table } from '../parts/table.js';
import { Badge, Time } from '../parts/values.js';

export function Singletons() {
  const load = useLoad('singletons', api.singletons, LIVE);
  return (
    <View title="Singletons">
      <Loaded load={load} what="the singletons">
        {(singletons) => (
          <div class="card">
            <Table
              label="Singletons"
              rows={singletons}
              keyOf={({ name }) => name}
              empty="No singleton has run."
              columns={[
                { title: 'Singleton', cell: ({ name }) => <strong>{name}</strong> },
                { title: 'State', cell: ({ state }) => <Badge state={state} /> },
                { title: 'Holder', kind: 'text', cell: (singleton) => <Holder {...singleton} /> },
                { title: 'Lease ends', cell: ({ leaseExpiresAt }) => <Time at={leaseExpiresAt} /> },
                { title: 'Last run', cell: ({ lastRunAt }) => <Time at={lastRunAt} /> },
                { title: 'Next run', cell: ({ nextRunAt }) => <Time at={nextRunAt} /> },
                { title: 'Fence', kind: 'number', cell: ({ fence }) => fence },
                { title: 'Actions', kind: 'actions', cell: (singleton) => <SingletonActions {...singleton} /> },
              ]}
            />
          </div>
        )}
      </Loaded>
    </View>
  );
}

function Holder({ holder, lastHolder, lastError }: Wire<SingletonReport>) {
  return (
    <>
      {holder ?? <span class="muted">{lastHolder ? `last: ${lastHolder}` : NONE}</span>}
      {lastError && (
        <small class="bad" title={lastError}>
          {lastError}
        </small>
      )}
    </>
  );
}

function SingletonActions({ name, paused, holder }: Wire<SingletonReport>) {
  const runNow = () => api.steerSingleton(name, 'run-now').then(() => `Asked for a run of ${name}.`);
  const remove = () =>
    ask({
      title: `Remove ${name}?`,
      body: <p>It comes back if a process still runs it.</p>,
      verb: 'Remove',
      danger: true,
      run: () => api.removeSingleton(name).then(() => `Removed ${name}.`),
    });
  return (
    <>
      {!holder && <Action label="Run now" on={name} run={runNow} />}
      <PauseOrResume name={name} paused={paused} run={(verb) => api.steerSingleton(name, verb)} />
      {!holder && <Action label="Remove" on={name} run={remove} />}
    </>
  );
}
