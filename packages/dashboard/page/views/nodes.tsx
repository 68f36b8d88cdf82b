import type { NodeReport } from '@drover/admin';
import { api } from '../data/api.js';
import { useFleet } from '../data/fleet.js';
import type { Wire } from '../data/request.js';
import { megabytes, NONE, plural } from '../format.js';
import { Action } from '../parts/action.js';
import { ask, Field, NOTHING_CHANGED } from '../parts/dialog.js';
import { View } from '../parts/layout.js';
import { Table } from '../parts/table.js';
import { Badge, Meter, Name, Overridden, QueueName, Time } from '../parts/values.js';
import { link } from '../route.js';

/** `only` is the id of a node that another view links to. */
export function Nodes({ only }: { only: string | undefined }) {
  const { nodes } = useFleet();
  return (
    <View title="Nodes" actions={only && <a href={link('nodes')}>Show all nodes</a>}>
      <div class="card">
        <Table
          label="Nodes"
          rows={nodes.filter(({ id }) => only === undefined || id === only)}
          keyOf={({ id }) => id}
          empty={
            only
              ? 'That node has stopped.'
              : ['No worker is running. Start one with ', <code>drover worker tasks.ts</code>, '.']
          }
          columns={[
            {
              title: 'Node',
              cell: ({ id, name, pid, version, encryption }) => [
                <strong title={id}>
                  <Name of={name} />
                </strong>,
                <small>
                  pid {pid} · v{version}
                </small>,
                encryption && <Secrets {...encryption} />,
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
              cell: (node) => (
                <Action
                  label="Concurrency"
                  unavailable={node.state !== 'live' && `It is ${node.state}.`}
                  on={`of ${node.name}`}
                  run={() => edit(node, nodes)}
                />
              ),
            },
          ]}
        />
      </div>
    </View>
  );
}

function Secrets({ fingerprints, encrypts }: NonNullable<NodeReport['encryption']>) {
  const reads = fingerprints.slice(encrypts ? 1 : 0);
  const uses = [encrypts && `encrypts with ${fingerprints[0]}`, reads.length > 0 && `reads ${reads.join(', ')}`];
  return <small title="The fingerprints of its secrets">{uses.filter(Boolean).join(' · ')}</small>;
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

const MAX_QUEUES_LISTED = 12;

function Duties({ node: { queues, tasks, pools } }: { node: Wire<NodeReport> }) {
  const links = queues.map((name, index) => [index > 0 && ', ', <QueueName name={name} />]);
  const handlers = [...tasks, ...pools.map(({ name, size }) => `pool ${name} × ${size}`)].join(', ');
  return (
    <>
      {queues.length > MAX_QUEUES_LISTED ? (
        <details>
          <summary>{plural(queues.length, 'queue')}</summary>
          {links}
        </details>
      ) : (
        links
      )}
      <small title={handlers}>{handlers}</small>
    </>
  );
}

function edit(node: Wire<NodeReport>, fleet: Wire<NodeReport>[]): void {
  const { id, name, pid, host, concurrency, overriddenFor } = node;
  const opened = { concurrency: overriddenFor ? String(concurrency) : '', scope: overriddenFor ?? 'name' };
  const namesakes = fleet.filter((other) => other.name === name && other.state !== 'dead');
  ask({
    title: `Concurrency of ${name}`,
    verb: 'Save',
    body: (
      <>
        <p class="muted">No running task is stopped. 0 drains the node, and an empty field clears what was set here.</p>
        <Field
          label="Concurrency"
          name="concurrency"
          min={0}
          value={opened.concurrency}
          placeholder={overriddenFor ? 'as in code' : String(concurrency)}
        />
        <label class="choice">
          <input type="radio" name="scope" value="name" defaultChecked={opened.scope === 'name'} /> Every process named{' '}
          {name} ({namesakes.length} at present), also after a restart
        </label>
        <label class="choice">
          <input type="radio" name="scope" value="process" defaultChecked={opened.scope === 'process'} /> Only pid {pid}{' '}
          on {host}, until it stops
        </label>
        {namesakes.some((other) => other.overriddenFor === 'process') && (
          <p class="muted">A value for every process replaces those set for single ones.</p>
        )}
        {overriddenFor === 'name' && (
          <p class="muted">A value for this pid leaves the limit of {concurrency} on the others, and on later ones.</p>
        )}
      </>
    ),
    async run(answers) {
      if (answers.concurrency === opened.concurrency && answers.scope === opened.scope) return NOTHING_CHANGED;
      const wanted = answers.concurrency ? Number(answers.concurrency) : null;
      const inScope = answers.scope === 'name' ? namesakes : [node];
      if (wanted === null && !inScope.some(({ overridden }) => overridden)) {
        throw new Error('Give a concurrency. None has been set that an empty field could clear.');
      }
      if (answers.scope === 'name') {
        const changed = await api.updateNode(name, wanted);
        return `Saved the concurrency of ${plural(changed.length, 'node')}, and of later ones named ${name}.`;
      }
      const [after] = await api.updateNode(id, wanted);
      if (!after) return { warning: `Nothing was changed, since pid ${pid} has stopped.` };
      if (after.overriddenFor !== 'name') return `Saved the concurrency of pid ${pid}.`;
      return {
        warning: `Pid ${pid} has no limit of its own. That of ${after.concurrency} for every ${name} holds for it.`,
      };
    },
  });
}
