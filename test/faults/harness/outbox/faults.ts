import { setTimeout as sleep } from 'node:timers/promises';
import { until } from '../../../topologies/deployment.js';
import type { Stage } from './stage.js';

export type OutboxFault = (stage: Stage, random: () => number) => Promise<void>;

/** Of at least one row. */
const DELETE = /DELETE FROM[^;]*BETWEEN \d+ AND [1-9]/;

/** The relays' deletes never reach Postgres. They are killed, and stay down until the tasks that they sent are gone. */
export async function killBeforeDelete(stage: Stage, meanwhile?: () => Promise<void>): Promise<void> {
  const { relaysLink, relays } = stage;
  const cuts = relaysLink.cuts();
  relaysLink.cutAt(DELETE);
  await until('a delete is cut off', () => relaysLink.cuts() > cuts);
  await Promise.all(relays.map((relay) => relay.kill()));
  relaysLink.heal();
  await until('the tasks have run', () => stage.isWorkerIdle());
  // These guard against a repeat for some minutes, which have now passed.
  await stage.deleteKeysLike('relay-log');
  await meanwhile?.();
  await Promise.all(relays.map((relay) => relay.start()));
}

export const OUTBOX_FAULTS: Record<string, OutboxFault> = {
  async 'application killed'({ application }) {
    await application.kill();
    await application.start();
  },
  async 'relay killed'({ relays }, random) {
    const relay = relays[Math.floor(random() * relays.length)]!;
    await relay.kill();
    await relay.start();
  },
  'relays killed before a delete': (stage) => killBeforeDelete(stage),
  async "a delete's answer lost"({ relaysLink }) {
    const dropped = relaysLink.droppedReplies();
    relaysLink.dropReplyTo(DELETE);
    await until('an answer is lost', () => relaysLink.droppedReplies() > dropped);
  },
  async 'relay frozen'(stage, random) {
    const relay = stage.relays[Math.floor(random() * stage.relays.length)]!;
    relay.signal('SIGSTOP');
    const before = stage.started.length;
    await until('another relay has taken over', () => stage.started.length > before + 50);
    await stage.deleteKeysLike('relay-log');
    relay.signal('SIGCONT');
  },
  async 'Postgres killed'({ postgres }, random) {
    await postgres.kill();
    await sleep(random() * 500);
    await postgres.restart();
  },
  async 'Redis killed'({ redis }, random) {
    await redis.kill();
    await sleep(random() * 1500);
    await redis.restart();
  },
};
