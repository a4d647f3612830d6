// A bot that plays the whole game, on the public client.
// With the wilds running: seamline loadtest examples/wilds --script examples/wilds/settler.ts --bots 20
import { distance, SeamlineError, type Vec3 } from 'seamline';
import type { Client } from 'seamline/client';
import type { Bot } from 'seamline/testing';
import { goods, type Items, type PieceType, pieces, type ResourceType, reachMetres, resources } from './catalog.ts';
import { caveMouth } from './terrain.ts';
import type { Wilds } from './world.ts';

/** Somewhere to walk to, something to do, or first one and then the other. */
interface Step {
  readonly to?: { readonly latestPosition: Vec3 };
  readonly withinMetres?: number;
  readonly act?: () => Promise<unknown>;
}

const patienceSeconds = 12;
const spot = (x: number, z: number, withinMetres = 1): Step => ({ to: { latestPosition: [x, 0, z] }, withinMetres });

/** Chooses what to do next from what the client sees, so a settler that logs in again carries on. */
function plan(client: Client<Wilds>, random: () => number, fights: boolean): Step[] {
  const { me } = client;
  const { claim } = me.ownerState;
  const pick = <T>(choices: readonly T[]): T => choices[Math.floor(random() * choices.length)]!;
  const nearest = <T extends { latestPosition: Vec3; scopeKey: string }>(all: readonly T[]): T | undefined =>
    all
      .filter(({ scopeKey }) => scopeKey === me.scopeKey)
      .sort((a, b) => distance(a.latestPosition, me.latestPosition) - distance(b.latestPosition, me.latestPosition))[0];
  const gather = (type: ResourceType): Step[] => {
    const to = nearest(client.all('resource').filter(({ state }) => state.type === type && state.left > 0));
    return to ? Array.from({ length: to.state.left }, () => ({ to, act: () => client.command('gather', to.id) })) : [];
  };
  const own = client.all('piece').filter(({ state }) => state.owner.id === me.id);
  const ownStall = own.find(({ state }) => state.type === 'stall');

  function build(type: PieceType): Step[] {
    const [x, y, z] = claim!.center;
    const cost: Items = pieces[type].cost;
    const sources = (['tree', 'rock', 'vein'] as const).filter(
      (source) => me.ownerState[resources[source].item] < (cost[resources[source].item] ?? 0),
    );
    const at: Vec3 = [x + 14 * random() - 7, y, z + 14 * random() - 7];
    return [...sources.flatMap(gather), { ...spot(at[0], at[2], 5), act: () => client.command('build', { type, at }) }];
  }

  function sell(): Step[] {
    if (!ownStall) return build('stall');
    const item = pick(goods.filter((good) => me.ownerState[good] > 0));
    if (!item) return gather('tree');
    const offer = { stall: ownStall.id, item, count: Math.min(9, me.ownerState[item]), price: pick([1, 2]) };
    return [{ to: ownStall, act: () => client.command('stock', offer) }];
  }

  function buy(): Step[] {
    const to = nearest(client.all('piece').filter(({ state }) => state.offer && state.owner.id !== me.id));
    if (!to) return [];
    const purchase = { ...to.state.offer!, stall: to.id, count: 1 };
    return Array.from({ length: 3 }, () => ({ to, act: () => client.command('buy', purchase) }));
  }

  function tend(): Step[] {
    const to = pick(own);
    if (random() < 0.1) return [{ act: () => client.command('abandon') }];
    return to ? [{ to, act: () => client.command(to.state.type === 'door' ? 'toggle' : 'demolish', to.id) }] : [];
  }

  function drive(): Step[] {
    const to = nearest(client.all('cart'));
    const [x, , z] = to?.latestPosition ?? [];
    return to ? [{ to, act: () => client.command('board', to.id) }, spot(15 - x!, -15 - z!, 8)] : [];
  }

  const chat = (): Step[] => [
    { act: () => client.command('joinGuild', pick(['Owls', 'Foxes', 'Bears'])) },
    { act: () => client.command('say', `I have ${me.ownerState.coins} coins.`) },
    { act: () => (random() < 0.5 ? client.command('joinParty', pick(['Red', 'Blue'])) : client.command('leaveParty')) },
    { act: () => client.command('rank') },
  ];
  const explore = (): Step[] => [spot(0, caveMouth[2] - 4), spot(0, caveMouth[2] + 2.5)];

  const wolf = nearest(client.all('wolf').filter(({ state }) => state.isHunting));
  if (me.carrier) return [{ act: () => client.command('alight') }];
  // A settler that does not fight tries to make friends, and so finds out what fainting costs.
  if (wolf && distance(wolf.latestPosition, me.latestPosition) < 8)
    return [{ to: wolf, act: fights ? () => client.command('strike', wolf.id) : undefined }];
  if (me.scopeKey !== '') {
    const loot = [gather('chest'), gather('vein')].find((steps) => steps.length > 0);
    return loot ?? [spot(0, 3), spot(0, -2.5)];
  }
  if (!claim) {
    const [angle, metres] = [2 * Math.PI * random(), 32 + 12 * random()];
    return [{ ...spot(metres * Math.sin(angle), metres * Math.cos(angle), 3), act: () => client.command('claim') }];
  }
  if (!ownStall?.state.offer && random() < 0.7) return sell();
  const extend = (): Step[] => build(pick(['wall', 'door', 'floor']));
  return pick([buy, buy, sell, extend, extend, tend, drive, chat, explore])();
}

const settler: Bot<Wilds> = (client, { index, random, every }) => {
  let steps: Step[] = [];
  let [startedAt, scopeKey, isActing] = [client.now, client.me.scopeKey, false];

  /** The way to the goal, or nothing once it is there. */
  const way = (): { x: number; z: number } | undefined => {
    const [{ to, withinMetres = reachMetres - 1.2 } = {}] = steps;
    if (!to) return;
    const [x, z] = [0, 2].map((axis) => to.latestPosition[axis]! - client.me.latestPosition[axis]!) as [number, number];
    if (Math.hypot(x, z) < withinMetres) return;
    // It knows no paths, but a weave gets it round a tree.
    const heading = Math.atan2(x, z) + 0.5 * Math.sin(2 * client.now);
    return { x: Math.sin(heading), z: Math.cos(heading) };
  };
  client.input(() => way() ?? {});

  every(0.4, async () => {
    if (isActing) return;
    if (steps.length === 0 || scopeKey !== client.me.scopeKey || client.now > startedAt + patienceSeconds)
      [steps, startedAt, scopeKey] = [plan(client, random, index % 4 !== 3), client.now, client.me.scopeKey];
    if (way()) return;
    isActing = true;
    try {
      await steps[0]?.act?.();
      steps.shift();
      startedAt = client.now;
    } catch (error) {
      // Somebody else was quicker.
      steps = [];
      if (!(error instanceof SeamlineError && error.code === 'Refused')) throw error;
    } finally {
      isActing = false;
    }
  });
};

export default settler;
