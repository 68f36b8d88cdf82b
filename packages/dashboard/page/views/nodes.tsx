import type { NodeReport } from '@drover/admin';
import { api } from '../data/api.js';
import { useFleet } from '../data/fleet.js';
import type { Wire } from '../data/request.js';
import { megabytes, NONE, plural } from '../format.js';
import { Action } from '../parts/action.js';
import { ask, Field } from '../parts/dialog.js';
import { View } from '../parts/layout.js';
import { Table } from '../parts/table.js';
import { Badge, Meter, Overridden, QueueName, Time } from '../parts/values.js';
import { link } from '../route.js';

export function Nodes() {
  return (
    <View title="Nodes">
      <div class="card">
        <Table
          label="Nodes"
          rows={useFleet().nodes}
          keyOf={({ id }) => id}
          empty={['No worker is running. Start one with ', <code>drover worker tasks.ts</code>, '.']}
          columns={[
            {
              title: 'Node',
              cell: ({ id, name, pid, version }) => [
                <strong title={id}>{name}</strong>,
                <small>
                  pid {pid} · v{version}
                </small>,
              ],
            },
            {
              title: 'State',
              cell: ({ state, concurrency }) => (
                <Badge state={state === 'live' && concurrency === 0 ? 'draining' : state} />
              ),
            },
            { title: 'Slots in use', cell: (node) => (node.state === 'dead' ? NONE : <Slots node={node} />) },
            { title: 'Serves', kind: 'text', cell: (node) => <Duties node={node} /> },
            { title: 'Memory', kind: 'number', cell: ({ memory }) => megabytes(memory) },
            { title: 'Started', cell: ({ startedAt }) => <Time at={startedAt} /> },
            { title: 'Heartbeat', cell: ({ heartbeatAt }) => <Time at={heartbeatAt} /> },
            {
              title: 'Actions',
              kind: 'actions',
              cell: (node) =>
                node.state === 'live' && <Action label="Concurrency" on={`of ${node.name}`} run={() => edit(node)} />,
            },
          ]}
        />
      </div>
    </View>
  );
}

function Slots({ node }: { node: Wire<NodeReport> }) {
  return (
    <>
      <a class="quiet" href={link('tasks', { node: node.id, state: 'running' })}>
        <Meter used={node.running} of={node.concurrency} label="Slots in use" />
      </a>{' '}
      <Overridden when={node.overridden} />
    </>
  );
}

function Duties({ node: { queues, tasks, pools } }: { node: Wire<NodeReport> }) {
  const handlers = [...tasks, ...pools.map(({ name, size }) => `pool ${name} × ${size}`)].join(', ');
  return (
    <>
      {queues.map((name, index) => [index > 0 && ', ', <QueueName name={name} />])}
      <small title={handlers}>{handlers}</small>
    </>
  );
}

function edit({ id, name, pid, concurrency, overridden }: Wire<NodeReport>): void {
  const field = overridden ? { value: concurrency, placeholder: 'as in code' } : { placeholder: String(concurrency) };
  ask({
    title: `Concurrency of ${name}`,
    verb: 'Save',
    body: (
      <>
        <p class="muted">No running task is stopped. 0 drains the node, and an empty field goes back to the code.</p>
        <Field label="Concurrency" name="concurrency" min={0} {...field} />
        <label class="choice">
          <input type="radio" name="scope" value="name" defaultChecked /> Every process named {name}, also after a
          restart
        </label>
        <label class="choice">
          <input type="radio" name="scope" value="id" /> Only pid {pid}, and the process that replaces it
        </label>
      </>
    ),
    async run(answers) {
      const wanted = answers.concurrency ? Number(answers.concurrency) : null;
      const changed = await api.updateNode(answers.scope === 'id' ? id : name, wanted);
      return `Saved the concurrency of ${plural(changed.length, 'node')}.`;
    },
  });
}
