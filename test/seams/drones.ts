import { add, distance, scale, subtract, type Vec3, zero } from '../../runtime/math/vector.ts';
import type { Thing } from './scene.ts';
import { tickRate } from './stage.ts';

/** How old a ghost may be. */
const lagTicks = 2;

/** Where an entity that keeps moving has lately been, or is about to jump to, tick by tick. */
export type Trail = Vec3[][];

/** A `tick` handler that has the entity take its path: once, or to and fro if it is a drone. */
export function flightOf({ kind, at, path, by }: Thing, trail: Trail = []) {
  const { to, ticks } = path!;
  return (self): void => {
    const step = self.serverState.step++;
    const isOutward = Math.floor(step / ticks) % 2 === 0;
    if (by === 'teleport') {
      if (step % ticks === 0) self.teleport(isOutward ? to : at);
      return void trail.push([self.position, isOutward ? to : at]);
    }
    const hasArrived = kind !== 'drone' && step >= ticks;
    self.velocity = hasArrived ? zero : scale(subtract(to, at), (isOutward ? tickRate : -tickRate) / ticks);
    if (hasArrived) self.sleep();
    trail.push([add(self.position, typeof by === 'object' ? by : zero)]);
  };
}

/**
 * Handlers run in different ticks in different layouts, so a drone is judged by its own trail. It must be found once if
 * it has stayed within the radius, and never if it has stayed without. Returns those for which that is not so.
 */
export function misjudged(found: string[], trails: Map<Thing, Trail>, eye: Vec3, radius: number): string[] {
  const known = [...trails.keys()].map(({ tag }) => tag);
  const wrong = [...trails].flatMap(([{ tag, at, path, by }, trail]) => {
    // A ghost flies straight on until it is told of a turn.
    const slack = 0.01 + (by === 'teleport' ? 0 : (lagTicks * distance(at, path!.to)) / path!.ticks);
    const distances = trail.slice(-lagTicks - 1).flatMap((points) => points.map((point) => distance(point, eye)));
    const least = distances.every((metres) => metres < radius - slack) ? 1 : 0;
    const most = distances.every((metres) => metres > radius + slack) ? 0 : 1;
    const count = found.filter((each) => each === tag).length;
    return count < least || count > most ? `${tag} was found ${count} times` : [];
  });
  return [...wrong, ...found.filter((tag) => !known.includes(tag)).map((tag) => `${tag} has despawned`)];
}
