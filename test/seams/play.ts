import { subtract, zero } from '../../runtime/math/vector.ts';
import { flightOf, misjudged, type Trail } from './drones.ts';
import type { Layout } from './layout.ts';
import type { Look, Query, Scene, Thing } from './scene.ts';
import { droneMetres, type Stage, stageOf } from './stage.ts';

/** How long before a look the last change is made. A slow mesh gets more, since a teleport waits for its land to load. */
const settleTicks = 4;
const watchTicks = 45;

async function introduce(stage: Stage, thing: Thing, trail?: Trail): Promise<void> {
  const { tag, kind, at, home, path, by } = thing;
  if (typeof by !== 'object') {
    stage.scripts.set(tag, {
      spawned: (self) => (self.pinned = by === 'pin'),
      ...(path && { tick: flightOf(thing, trail) }),
    });
    return stage.put(kind, tag, at, home);
  }
  const [barge, middle] = [`barge of ${tag}`, subtract(at, by)];
  await stage.put('barge', barge, middle);
  await stage.put(kind, tag, middle);
  await stage.as(tag, (self) => self.ride(stage.ids.get(barge), by));
  await stage.mesh.until(async () => (await stage.mesh.describe(stage.ids.get(tag))).carrier);
  if (!path) return;
  stage.scripts.set(barge, { tick: flightOf(thing, trail) });
  await stage.as(barge, () => {});
}

/** What the query gives, less whatever depends on the tick that it ran in. */
function answer(self, query: Query, stage: Stage, trails: Map<Thing, Trail>): unknown {
  const told = (other) =>
    other && (other.kind === 'drone' ? other.state.tag : [other.state.tag, ...other.position, other.distance]);
  if (query.type === 'see') return told(self.see(stage.ids.get(query.tag)));
  if ('direction' in query) {
    const { kinds, radius, direction, range, from } = query;
    if (query.type === 'clearance') return self.clearance(direction, range, { from });
    // A ray along a drone's path ends at one drone or another, unless it ends at geometry.
    if (kinds.includes('drone'))
      return !!self.raycast(kinds, direction, range, { from }) || self.clearance(direction, range, { from }) < range;
    if (query.type === 'raycast') return told(self.raycast(kinds, direction, range, { from }));
    return told(self.sweep(kinds, radius, direction, range, { from }));
  }
  const found = self[query.type](query.kind, query.radius).map(told);
  if (query.kind !== 'drone') return found;
  return misjudged(found, trails, self.position, query.radius + (query.type === 'overlap' ? droneMetres : 0));
}

/** Has `code` run in the look's hook, and returns when it has. */
async function provoke(stage: Stage, { name, hook, at, velocity = zero }: Look, code: (self) => void): Promise<void> {
  const { mesh, scripts } = stage;
  let runs = 0;
  const run = (self): unknown => [code(self), runs++];
  const ran = () => mesh.until(() => runs >= (hook === 'tick' ? watchTicks : 1));
  scripts.set(name, { [hook]: run });
  if (hook === 'login' || hook === 'command' || hook === 'logout') {
    const client = await stage.join(name, at);
    if (hook === 'command') await mesh.settle(client.command('look'));
    await client.logout();
    return ran();
  }
  if (hook === 'spawned') await stage.put('eye', name, at);
  if (hook === 'touched') {
    await stage.put('plate', name, at);
    await stage.put('pebble', `pebble of ${name}`, at);
  }
  if (hook === 'ask') await stage.as(name, run);
  if (hook === 'tick') await stage.as(name, (self) => (self.velocity = velocity)).then(() => stage.reshuffle());
  if (hook === 'timer') await stage.as(name, (self) => self.after(0.1, 'do', stage.jobOf(run)));
  if (hook === 'message') await stage.as('caller', (self) => self.send(stage.ids.get(name), 'do', stage.jobOf(run)));
  await ran();
  scripts.delete(name);
  if (hook === 'tick') await stage.as(name, (self) => self.despawn());
  if (hook === 'touched') await stage.as(`pebble of ${name}`, (self) => self.despawn());
}

/** Gives, for each look by its name, the answers to its queries on each run of its handler. */
export async function play(scene: Scene, layout: Layout, seed: number): Promise<Map<string, unknown[][]>> {
  const stage = await stageOf(layout, { seed, geometry: scene.geometry });
  const answers = new Map<string, unknown[][]>();
  await stage.put('eye', 'caller', zero);
  for (const thing of scene.things) await introduce(stage, thing);
  for (const { name, hook, at } of scene.rounds.flatMap(({ looks }) => looks))
    if (['tick', 'message', 'timer', 'ask'].includes(hook)) await stage.put('eye', name, at);
  await stage.mesh.run(1);

  for (const { spawns, despawns, teleports, drones, looks } of scene.rounds) {
    await stage.quieten();
    const trails = new Map(drones.map((drone): [Thing, Trail] => [drone, []]));
    for (const thing of [...drones, ...spawns]) await introduce(stage, thing, trails.get(thing));
    for (const tag of despawns) await stage.as(tag, (self) => self.despawn());
    for (const { tag, to } of teleports) await stage.as(tag, (self) => self.teleport(to));
    await stage.mesh.step(settleTicks + (layout.latencyMs ?? 0));
    for (const look of looks) {
      const runs: unknown[][] = [];
      answers.set(look.name, runs);
      await stage.recut();
      await provoke(stage, look, (self) => runs.push(look.queries.map((query) => answer(self, query, stage, trails))));
    }
    for (const { tag, by } of drones)
      for (const each of typeof by === 'object' ? [tag, `barge of ${tag}`] : [tag])
        await stage.as(each, (self) => self.despawn());
  }
  await stage.mesh.stop();
  return answers;
}
