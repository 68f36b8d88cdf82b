import { useEffect, useErrorBoundary, useRef } from 'preact/hooks';
import { FleetContext, useFleetReadings } from './data/fleet.js';
import { access, ApiError, messageOf } from './data/request.js';
import { Dialogs } from './parts/dialog.js';
import { Empty, Problem, View } from './parts/layout.js';
import { Loaded } from './parts/loaded.js';
import { useRoute, type Route } from './route.js';
import { Sidebar } from './sidebar.js';
import { Audit } from './views/audit.js';
import { Failures } from './views/failures.js';
import { Nodes } from './views/nodes.js';
import { Overview } from './views/overview.js';
import { Queue } from './views/queue.js';
import { Queues } from './views/queues.js';
import { ScheduleView } from './views/schedule.js';
import { Schedules } from './views/schedules.js';
import { SharedLimits } from './views/shared-limits.js';
import { Refused, SignIn } from './views/sign-in.js';
import { Singletons } from './views/singletons.js';
import { Task } from './views/task.js';
import { Tasks } from './views/tasks.js';

export function App() {
  const { token, wanted } = access.use();
  if (wanted === 'elsewhere') return <Refused reason="You are not signed in." />;
  if (wanted) {
    const problem = token ? 'The server does not accept that token.' : undefined;
    return <SignIn problem={problem} noneExists={wanted === 'first-token'} />;
  }
  return <Dashboard key={token} />;
}

function Dashboard() {
  const route = useRoute();
  const load = useFleetReadings();
  const main = useRef<HTMLElement>(null);
  const place = `${route.section}/${route.name ?? ''}`;

  // The keyboard starts at the top of a new view, as it would on a new page.
  useEffect(() => {
    main.current?.focus({ preventScroll: true });
    scrollTo(0, 0);
  }, [place]);

  if (load.error instanceof ApiError && load.error.status === 403) {
    const { message } = load.error;
    return access.get().token ? <SignIn problem={message} /> : <Refused reason={message} />;
  }
  return (
    <div class="shell">
      <Sidebar section={route.section} load={load} />
      <main ref={main} tabIndex={-1}>
        <Loaded load={load} what="the fleet">
          {(fleet) => (
            <FleetContext.Provider value={fleet}>
              <CurrentView key={place} {...route} />
            </FleetContext.Provider>
          )}
        </Loaded>
      </main>
      <Dialogs />
    </div>
  );
}

function CurrentView({ section, name, query }: Route) {
  const [fault] = useErrorBoundary();
  if (fault) {
    return <Problem>This view could not be drawn: {messageOf(fault)}</Problem>;
  }
  switch (section) {
    case '':
      return <Overview />;
    case 'queues':
      return name ? <Queue name={name} /> : <Queues />;
    case 'tasks':
      return name ? <Task id={name} /> : <Tasks query={query} />;
    case 'failures':
      return <Failures queue={query.queue} />;
    case 'nodes':
      return <Nodes only={name} />;
    case 'schedules':
      return name ? <ScheduleView id={name} /> : <Schedules prefix={query.prefix} cursor={query.cursor} />;
    case 'singletons':
      return <Singletons />;
    case 'shared-limits':
      return <SharedLimits />;
    case 'audit':
      return <Audit query={query} />;
    default:
      return (
        <View title="No such page">
          <Empty>The link may have been cut short.</Empty>
        </View>
      );
  }
}
