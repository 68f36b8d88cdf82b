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
import { Badge, Name, NodeLink, Time } from '../parts/values.js';
import { link } from '../route.js';

type Singleton = Wire<SingletonReport>;

const SCHEDULER = 'drover.scheduler';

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
                {
                  title: 'Next run',
                  cell: ({ runRequested, nextRunAt }) =>
                    runRequested ? <Badge state="asked for" /> : <Time at={nextRunAt} />,
                },
                { title: 'Actions', kind: 'actions', cell: (singleton) => <SingletonActions {...singleton} /> },
              ]}
            />
          </div>
        )}
      </Loaded>
    </View>
  );
}

function Holder({ holder, node, lastHolder, lastError }: Singleton) {
  return (
    <>
      {node
        ? [<NodeLink {...node} />, <small>{holder}</small>]
        : (holder ?? <span class="muted">{lastHolder ? `last: ${lastHolder}` : NONE}</span>)}
      {lastError && (
        <small class="bad" title={lastError}>
          {lastError}
        </small>
      )}
    </>
  );
}

function SingletonActions({ name, paused, holder, runRequested }: Singleton) {
  // It cannot be paused, and its run never ends, so there is no other to ask for.
  if (name === SCHEDULER && !paused) return <a href={link('schedules')}>Runs the schedules</a>;

  const steer =
    (verb: 'pause' | 'resume' | 'run-now', ...news: (string | undefined)[]) =>
    () =>
      api.steerSingleton(name, verb).then(() => news.filter(Boolean).join(' '));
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
        unavailable={runRequested && 'A run has been asked for already.'}
        run={steer(
          'run-now',
          `Asked for a run of ${name}.`,
          holder ? 'It follows the run in progress.' : 'It starts if a live process has this singleton.',
        )}
      />
      <PauseOrResume
        name={name}
        paused={paused}
        pause={steer(
          'pause',
          `Paused ${name}.`,
          holder && 'The run in progress goes on until it ends.',
          runRequested && 'The run that was asked for is withdrawn.',
        )}
        resume={steer('resume', `Resumed ${name}.`)}
      />
      <Action label="Remove" on={name} unavailable={holder !== undefined && 'It is running.'} run={remove} />
    </>
  );
}
