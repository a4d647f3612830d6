// More work than the hosts can do, and more visitors than the gateways have seats for.

import { z } from 'zod';
import { connectOn } from '../../../client/connect.ts';
import { decodeFromGateway } from '../../../transport/wire/frame-reader.ts';
import { fieldsOf, millGame, millWorld } from '../../room/mills.ts';
import { Cpus } from '../../support/cpus.ts';
import { sleepBetween } from '../lasting.ts';
import { Player } from '../player.ts';
import type { Run } from '../run.ts';
import type { Findings, Scenario, ScenarioKind } from '../scenario.ts';

const fields = fieldsOf(4);
const world = millWorld(fields.length, { reconnectSeconds: 2, claims: z.object({ login: z.int() }) });
const visitorCount = 8;

/** Plays all through the run. */
class Regular extends Player {
  acknowledged = 0;

  protected act() {
    if (this.isPlaying && this.unanswered === 0) void this.ping();
  }

  protected async ping() {
    const isApplied = (await this.command('count')) === true;
    this.acknowledged += Number(isApplied);
    return isApplied;
  }
}

/** A visitor's first socket, which has no earlier wait to its credit. */
interface FirstTry {
  readonly host: string;
  readonly at: number;
  state: 'new' | 'queued' | 'gone';
}

class Visitors {
  served = 0;
  readonly faults = { neverQueued: [] as string[], queueOrder: [] as string[] };
  readonly #tries: FirstTry[] = [];

  constructor(private readonly run: Run) {}

  /** Logs in, has its socket cut, comes back for one command, and leaves. */
  async visit(name: string) {
    const { run } = this;
    let client;
    let current;
    let first: FirstTry | undefined;
    const dialled = (line, host: string) => {
      current = line;
      if (first) return void (first.state = 'gone');
      const own = (first = { host, at: run.mesh.clock.now(), state: 'new' });
      this.#tries.push(own);
      line.tap = (bytes) => this.#hear(own, decodeFromGateway(bytes).type);
    };
    const onQueue = () => (client ? this.faults.neverQueued.push(`${name} was queued again`) : run.count('positions'));
    const token = run.mesh.tokenWith({ login: 1 }, name);
    client = await connectOn(run.mesh.platform({ dialled }), world, { url: '*', token, onQueue, timeoutSeconds: 300 });
    await sleepBetween(run, 0, 1);
    const cut = current;
    cut.cut();
    const count = await client.command('count');
    if (count !== 1) run.complain(`${name}'s one command was counted ${count} times`);
    cut.reap();
    client.close();
    this.served++;
  }

  #hear(own: FirstTry, type: string) {
    if (own.state === 'gone') return;
    if (own.state === 'queued' && (type === 'waiting' || type === 'welcome')) {
      const isPassed = ({ host, at, state }: FirstTry) => host === own.host && at < own.at && state === 'queued';
      const passed = this.#tries.filter(isPassed);
      // Those who are let in together are told so in any order.
      this.run.mesh.clock.setTimeout(() => {
        const gateway = this.run.mesh.hosts.get(own.host)?.node.work.gateway;
        if (gateway?.queuedCount && passed.some(isPassed))
          this.faults.queueOrder.push(`an earlier login at ${own.host} was passed`);
      }, 1);
      own.state = 'gone';
    } else if (type === 'queued') own.state = 'queued';
    else if (type === 'bye' || type === 'welcome') own.state = 'gone';
  }
}

function create(run: Run): Scenario {
  const cpus = new Cpus();
  const visitors = new Visitors(run);
  const regular = new Regular(run, world, 'ann', 0);
  let cost = 0;
  let isOver = false;
  const game = millGame(world, () => cost, cpus.spend);

  async function overload() {
    while (!regular.isPlaying) await sleepBetween(run, 0.5, 0.5);
    cost = run.pick([1200, 1600, 2000]);
    for (let index = 0; index < visitorCount; index++) {
      await sleepBetween(run, 0, index === 0 ? 30 : 1);
      if (run.leader?.node.context.capacity.room.isFull) run.count('loginsWhileFull');
      visitors.visit(`visitor-${index}`).catch((error) => run.complain(error.stack));
    }
    await sleepBetween(run, 2, 4);
    cost = 0;
    isOver = true;
  }

  function recovered({ hosts }: Findings) {
    const slow = hosts.filter(({ node }) => node.context.pace.reading.speed < 1 || node.context.capacity.room.isFull);
    return [
      ...(isOver ? [] : ['the overload goes on']),
      ...slow.map(({ node }) => `${node.name} still says that there is no room`),
      ...(visitors.served < visitorCount ? [`only ${visitors.served} visitors have been served`] : []),
    ];
  }

  function counted({ live }: Findings) {
    const { acknowledged, client } = regular;
    const count = live.find(({ id }) => id === client?.me.id)?.state.count;
    return count === acknowledged ? [] : [`${acknowledged} commands were acknowledged, and ${count} applied`];
  }

  return {
    game: () => game,
    maxClients: 2,
    wrap: cpus.wrap,
    players: () => [regular],
    script: overload,
    movable: () => fields,
    checkers: { recovered, counted },
    verdicts: {
      neverQueued: () => visitors.faults.neverQueued,
      queueOrder: () => visitors.faults.queueOrder,
      noFailover: () =>
        run.isGentle && run.leader?.node.work.coordinator.leading?.failovers ? ['load cost a host its lease'] : [],
    },
  };
}

export const rush: ScenarioKind = { create };
