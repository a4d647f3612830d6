import { defineEntity, defineWorld } from 'seamline';
import { expect } from 'vitest';
import { z } from 'zod';
import { holds, volume } from '../../runtime/math/box.ts';
import { subtract, type Vec3 } from '../../runtime/math/vector.ts';
import { sleep } from '../../transport/clock/clock.ts';
import { onBus, onStore } from '../support/faults.ts';
import { meshOf } from '../support/mesh.ts';
import { diceOf } from './dice.ts';
import type { Layout } from './layout.ts';

export const tickRate = 20;
export const droneMetres = 0.5;

const state = z.object({ tag: z.string().default('') });
const kindOf = (more = {}) =>
  defineEntity({ state, serverState: z.object({ step: z.int().default(0) }), messages: { do: z.int() }, ...more });

const entities = {
  sheep: kindOf(),
  post: kindOf({ body: { radius: 0.6, type: 'kinematic' } }),
  wall: kindOf({ body: { box: [70, 6, 1], type: 'kinematic' } }),
  drone: kindOf({ body: { radius: droneMetres, type: 'kinematic' } }),
  barge: kindOf({ interior: { size: [130, 130, 130] } }),
  eye: kindOf(),
  plate: kindOf({ body: { radius: 0.1, type: 'trigger' } }),
  pebble: kindOf({ body: { radius: 0.1 } }),
  player: kindOf({ commands: { look: {} } }),
};

type Code = (self: any, detail?: any) => unknown;

function slowedBy(ms: number) {
  const slowBus = onBus((bus, { clock }) => ({
    publish: (...message) => clock.setTimeout(() => bus.publish(...message), ms),
  }));
  const slowStore = onStore((store, { clock }) => ({
    append: (...record) => sleep(clock, 2 * ms).then(() => store.append(...record)),
  }));
  return (adapters, host) => slowBus(slowStore(adapters, host), host);
}

/** A world in this layout whose entities have tags for names, and run whatever code the test gives them. */
export async function stageOf(layout: Layout, { seed = 1, geometry = [] as unknown } = {}) {
  const { containers, ghostMargin, hosts, reloaded, latencyMs, moved = [], recuts = 0 } = layout;
  const dice = diceOf(-seed);
  const ids = new Map<string, string>();
  /** By tag, and then by the hook's name. */
  const scripts = new Map<string, Record<string, Code>>();
  const jobs: Code[] = [];
  let moves = 0;
  const starts = new Map<string, Vec3>();

  function placed(point: Vec3, home = point) {
    const box = containers.filter((each) => holds(each, home)).sort((a, b) => volume(a) - volume(b))[0];
    const { id, center } = box ?? containers[0];
    return { container: id, position: subtract(point, center) };
  }

  const hook = (name: string) => (self, detail) => void scripts.get(self.state.tag)?.[name]?.(self, detail);
  const rules = {
    messages: { do: (self, job) => void jobs[job](self) },
    spawned: hook('spawned'),
    tick: (self) => void (scripts.get(self.state.tag)?.tick ?? self.sleep).call(self, self),
  };
  const world: any = (defineWorld as any)({
    entities,
    containers,
    geometry,
    ghostMargin,
    tickRate,
    pawn: 'player',
    gravity: 0,
    unloadSeconds: reloaded ? 1 : 3600,
  });
  const game = world.implement({
    firstJoin: (tag) => ({ ...placed(starts.get(tag)!), state: { tag } }),
    entities: {
      ...Object.fromEntries(Object.keys(entities).map((kind) => [kind, rules])),
      plate: { ...rules, touched: hook('touched') },
      player: { ...rules, login: hook('login'), logout: hook('logout'), commands: { look: hook('command') } },
    },
  });
  const mesh = await meshOf(game, { hosts, seed, wrap: latencyMs ? slowedBy(latencyMs) : undefined });
  const jobOf = (code: Code): number => jobs.push(code) - 1;

  return {
    mesh,
    ids,
    scripts,
    jobOf,
    async put(kind: string, tag: string, at: Vec3, home = at): Promise<void> {
      const { container, position } = placed(at, home);
      ids.set(tag, await mesh.spawn(`container/${container}`, kind, { position, state: { tag } }));
    },
    join(tag: string, at: Vec3) {
      starts.set(tag, at);
      return mesh.connect({ identity: tag });
    },
    /** Runs the code as the entity, in an ask, and gives what it returned on the run that stood. */
    async as(tag: string, code: Code): Promise<any> {
      let result: unknown;
      await mesh.ask(
        `entity/${ids.get(tag)}`,
        'do',
        jobOf((self) => (result = code(self))),
      );
      return result;
    },
    async reshuffle(): Promise<void> {
      for (const container of moved) {
        await mesh.step(8);
        await mesh.ask('mesh', 'sys.move', { container, host: mesh.hosts[moves++ % hosts] });
      }
    },
    /** Splits or merges a container that has some of the entities, or a piece of one, and lets that get under way. */
    async recut(): Promise<void> {
      if (!dice.chance(recuts)) return;
      const sims = mesh.virtual.serving.flatMap(({ node }) => node.work.simulations);
      const peopled = sims.filter(({ place, entities: table }) => place.shape === 'box' && table.byId.size > 0);
      if (peopled.length === 0) return;
      const { place } = dice.pick<any>(peopled);
      const order = place.path && dice.chance(0.5) ? 'sys.merge' : 'sys.split';
      const container = order === 'sys.merge' && dice.chance(0.5) ? place.id : place.name;
      await mesh
        .ask('mesh', order, { container })
        .catch((error) => expect(error.message).toMatch(/no piece is under|may have 64 pieces/));
      await mesh.step(dice.int(0, 8));
    },
    /** Lets everything unload, and then loads the containers that the layout names. */
    async quieten(): Promise<void> {
      if (!reloaded) return;
      await mesh.run(7);
      for (const id of reloaded) await mesh.ask(`container/${id}`, 'sys.entities');
    },
  };
}

export type Stage = Awaited<ReturnType<typeof stageOf>>;
