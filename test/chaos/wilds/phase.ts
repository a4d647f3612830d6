import { setTimeout as delay } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { address } from 'seamline';
import { openLine } from '../../../api/admin/connect-mesh.ts';
import { seededRandom } from '../../../runtime/base/random.ts';
import { until } from '../../support/until.ts';
import type { Ask } from '../census.ts';
import { deal, type FaultName, Faults } from '../faults.ts';
import { compareReplicas, type Plan } from '../phases.ts';
import type { NatsRig } from '../rig.ts';
import type { Census } from './books.ts';
import { Settlers } from './settlers.ts';

/** Settlers build within 60 m of the camp, and these reach 160 m. */
const cells = [-2, -1, 0, 1, 2].flatMap((column) => [-2, -1, 0, 1, 2].map((row) => `container/wild-${column}-${row}`));

/** Only what stays the same while nobody acts, so that two of them can be compared. */
async function takeCensus(ask: Ask, playerIds: readonly string[]) {
  const inCells = async (name: string) => (await Promise.all(cells.map((cell) => ask(cell, name)))).flat();
  const entities = (await inCells('sys.entities')).sort((a, b) => a.id.localeCompare(b.id));
  const players = await Promise.all(playerIds.map((id) => ask(address('entity', id), 'sys.describe')));
  const all = (kind: string) => entities.filter((entity) => entity.kind === kind);
  const census: Census = {
    players: players.map(({ id, ownerState, serverState }) => ({ id, ownerState, serverState })),
    pieces: all('piece').map(({ id, state }) => ({ id, state })),
    banners: all('banner').map(({ id }) => id),
    carts: all('cart').map(({ id }) => id),
  };
  const lent = [...entities, ...players].filter(({ lentTo }) => lentTo).map(({ id }) => id);
  return { ...census, lent, deadLetters: await inCells('sys.deadLetters') };
}

async function audit({ nats }: NatsRig, settlers: Settlers) {
  const line = await openLine({ nats: { servers: nats.servers } });
  const ask: Ask = (to, name, payload) => line.ask(to, name, payload, { timeoutSeconds: 20 });
  try {
    const ids = settlers.clients.map(({ me }) => me.id);
    let before: unknown;
    const isSettled = async () => {
      await delay(1000);
      const [earlier, now] = [before, (before = await takeCensus(ask, ids))] as const;
      return isDeepStrictEqual(earlier, now) && now;
    };
    const census = await until('two censuses to agree', isSettled, 60_000);
    const { totals, violations } = settlers.books.audit(census);
    violations.push(...census.lent.map((id) => `${id} is still lent.`));
    violations.push(...census.deadLetters.map((letter) => `There is a dead letter: ${JSON.stringify(letter)}`));

    const richest = census.players.map(({ ownerState }) => ownerState.coins).sort((a, b) => b - a);
    const [client] = settlers.clients;
    const shown = () => client.get('board:richest')!.state.richest.map(({ coins }) => coins);
    const isTrue = async () => {
      await Promise.all([client.command('rank'), delay(500)]);
      return isDeepStrictEqual(shown(), richest.slice(0, 10));
    };
    await until('the board', isTrue, 90_000).catch(() =>
      violations.push(`The board shows ${shown().join()}, and the players have ${richest.join()}.`),
    );
    return { totals, violations };
  } finally {
    await line.close();
  }
}

/** Settlers play the wilds under the faults, and then everything that they gathered is accounted for. */
export async function wildsPhase(rig: NatsRig, plan: Plan, names: readonly FaultName[]) {
  const { seed, seconds, log } = plan;
  const random = seededRandom(`${seed} faults`);
  const settlers = new Settlers(
    rig.hosts.map(({ url }) => url),
    plan.bots,
    seed,
  );
  const faults = new Faults(rig, settlers, random, log, (seconds * 1000) / 4);
  const done: Partial<Record<FaultName, number>> = {};
  const failures: string[] = [];
  const note = ({ message }: Error): undefined => void failures.push(message);
  const abuse = async () => {
    // The first faults should find stalls to lose.
    await until('a first purchase', () => settlers.books.counts.buy, 120_000);
    const endAt = performance.now() + seconds * 1000;
    for (const name of deal(names, seededRandom(`${seed} order`))) {
      await delay(500 + 4000 * random());
      log(name);
      done[name] = (done[name] ?? 0) + 1;
      await faults[name]();
      await faults.healed();
      if (performance.now() > endAt && (!plan.isThorough || names.every((each) => done[each]))) break;
    }
    await delay(Math.max(0, endAt - performance.now()));
  };
  try {
    await Promise.all(rig.hosts.map((host) => host.start()));
    await settlers.start();
    // What is stuck is best explained by what is missing, so the audit comes in any case.
    await abuse().catch(note);
    await settlers.rest().catch(note);
    const verdict = await audit(rig, settlers).catch(note);
    const violations = [...rig.crashes, ...failures, ...settlers.troubles, ...(verdict?.violations ?? [])];
    settlers.close();
    violations.push(...(await compareReplicas(rig)));
    const { books, work } = settlers;
    const { kills, patchPauseMs } = faults;
    return { faults: done, kills, patchPauseMs, commands: books.counts, ...work, ...verdict?.totals, violations };
  } finally {
    settlers.close();
  }
}
