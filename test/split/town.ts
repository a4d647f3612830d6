// A game for the tests of splitting. The town is away from the origin, so that a wrong frame shows.

import { defineEntity, defineWorld } from 'seamline';
import { z } from 'zod';
import { meshOf } from '../support/mesh.ts';

export const town = 'container/town';
export const middle = [1000, 0, -500] as const;
export const townBox = { id: 'town', center: middle, size: [128, 40, 128] };
const tickRate = 10;

const scripts: ((self) => unknown)[] = [];

/** Runs `script` as one of the entity's handlers, and gives what it returns. */
export const as = (mesh, id, script) => mesh.ask(`entity/${id}`, 'script', scripts.push(script) - 1);

const messages = { script: { payload: z.int(), reply: z.any() }, poke: {} };
const state = z.object({ pokes: z.int().default(0), cost: z.number().default(0) });
const handlers = { script: (self, index) => scripts[index](self), poke: (self) => void (self.state.pokes += 1) };

/** A walker costs its `state.cost` in ms a second, or what `costOf` says. A stone costs nothing. */
export function townGame({ world = {}, rules = {}, costOf = (self) => self.state.cost, looks = 0 }: any = {}) {
  const log = {
    populated: [] as string[],
    ticks: new Map<string, number>(),
    spend: (_ms: number, _host?: string) => {},
  };
  const game = defineWorld({
    tickRate,
    unloadSeconds: 5,
    pawn: 'player',
    interest: { viewRadius: 200 },
    entities: {
      player: defineEntity({ state, messages }),
      walker: defineEntity({ state, messages }),
      stone: defineEntity({ state, messages }),
      cart: defineEntity({ interior: { size: [4, 4, 4] } }),
    },
    containers: [townBox],
    templates: { vault: { containers: [{ id: 'room', center: [0, 0, 32], size: [64, 40, 64] }] } },
    ...world,
  } as any).implement({
    firstJoin: () => ({ container: 'town', position: [20, 0, 20] }),
    populate: (container) => void log.populated.push(container.id),
    entities: {
      player: { messages: handlers },
      stone: { messages: handlers },
      walker: {
        messages: handlers,
        tick(self, dt) {
          if (looks) self.near('walker', looks);
          log.ticks.set(self.id, (log.ticks.get(self.id) ?? 0) + 1);
          log.spend(costOf(self) * dt, self.host);
        },
      },
    },
    ...rules,
  } as any);
  return { game: game as any, log };
}

export async function townOf({ world, rules, costOf, looks, ...options }: any = {}) {
  const { game, log } = townGame({ world, rules, costOf, looks });
  const mesh = await meshOf(game, options);
  log.spend = (ms) => mesh.virtual.clock.spend(ms);
  return Object.assign(withSplits(mesh), { log });
}

export function withSplits(mesh) {
  const statusOf = async (id) => (await mesh.status()).containers.find((container) => container.id === id);
  const pieces = async (id = 'town') => (await statusOf(id))?.pieces ?? [];
  return Object.assign(mesh, {
    statusOf,
    pieces,
    entitiesIn: (id = 'town') => mesh.ask(`container/${id}`, 'sys.entities'),

    /** By name, the ids of the entities that each loaded container or piece has itself. */
    holdings: () =>
      Object.fromEntries(
        mesh.virtual.serving
          .flatMap(({ node }) => node.work.simulations)
          .filter(({ entities }) => entities.byId.size > 0)
          .map(({ place, entities }) => [place.name, [...entities.byId.keys()].sort()]),
      ),

    async split(container = 'town') {
      await mesh.ask('mesh', 'sys.split', { container });
      await mesh.until(async () => (await pieces(container.split('#')[0])).every(({ phase }) => phase === 'Open'));
      await mesh.run(1);
    },

    async merge(container = 'town') {
      await mesh.ask('mesh', 'sys.merge', { container });
      await mesh.until(async () => (await pieces(container)).length === 0, 20);
    },

    /** Spawns a square of them, `side` by `side`, with its middle at `at` in the container. */
    async crowd({ kind = 'walker', side = 4, metres = 100, at = [0, 0], cost = 0, container = 'town', velocity }: any) {
      const along = (index) => ((index + 0.5) / side - 0.5) * metres;
      const spawns = Array.from({ length: side * side }, (_, index) => {
        const position = [at[0] + along(index % side), 0, at[1] + along(Math.floor(index / side))];
        return mesh.spawn(`container/${container}`, kind, { position, velocity, state: { cost: cost / side ** 2 } });
      });
      return (await Promise.all(spawns)).sort() as string[];
    },
  });
}

export const idsOf = (entities): string[] => entities.map(({ id }) => id).sort();
