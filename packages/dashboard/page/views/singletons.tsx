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
import { Badge, Name, Time } from '../parts/values.js';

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
                {
                  title: 'Singleton',
                  cell: ({ name, fence }) => [
                    <strong>
                      <Name of={name} />
                    </strong>,
                    <small>fence {fence}</small>,
                  ],
                },
                {
                  title: 'State',
                  cell: ({ state, paused }) => [
                    <Badge state={state} />,
                    ' ',
                    paused && state === 'running' && <Badge state="paused" />,
                  ],
                },
                { title: 'Holder', kind: 'text', cell: (singleton) => <Holder {...singleton} /> },
                { title: 'Lease ends', cell: ({ leaseExpiresAt }) => <Time at={leaseExpiresAt} /> },
                { title: 'Last run', cell: ({ lastRunAt }) => <Time at={lastRunAt} /> },
                { title: 'Next run', cell: ({ nextRunAt }) => <Time at={nextRunAt} /> },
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
  const steer = (verb: 'pause' | 'resume' | 'run-now', news: string) => () =>
    api.steerSingleton(name, verb).then(() => news);
  const running = holder !== undefined && 'It is running.';
  const remove = () =>
    ask({
      title: `Remove ${name}?`,
      body: (
        <p>This forgets its {paused ? 'pause' : 'rest'}. If a process still has it, it comes back and runs at once.</p>
      ),
      verb: 'Remove',
      danger: true,
      run: () => api.removeSingleton(name).then(() => `Removed ${name}.`),
    });
  return (
    <>
      <Action
        label="Run now"
        on={name}
        unavailable={running}
        run={steer('run-now', `Asked for a run of ${name}. It starts if a live process has this singleton.`)}
      />
      <PauseOrResume
        name={name}
        paused={paused}
        unavailable={name === 'drover.scheduler' && !paused && 'Pause schedules or their queues instead.'}
        pause={steer('pause', `Paused ${name}.${running ? ' The run in progress goes on until it ends.' : ''}`)}
        resume={steer('resume', `Resumed ${name}.`)}
      />
      <Action label="Remove" on={name} unavailable={running} run={remove} />
    </>
  );
}
