import type { Entity } from '../../entity/entity.ts';
import { CellIndex } from '../../math/cell-index.ts';
import { add, distance, identity, lengthOf, type Quat, scale, subtract, type Vec3 } from '../../math/vector.ts';
import { type BodyModel, reachOf } from '../../schema/physics-spec.ts';
import { castAt, gapTo } from './solid.ts';

/** A body's shape and motion at one moment, in this container's frame, wherever it is simulated. */
export interface Figure {
  readonly id: string;
  readonly model: BodyModel;
  readonly position: Vec3;
  readonly rotation: Quat;
  readonly velocity: Vec3;
}

export interface OwnFigure extends Figure {
  readonly entity: Entity;
}

/** How far ahead to look for a contact, and how near counts as one. */
export interface Aura {
  readonly seconds: number;
  readonly metres: number;
}

export function figureOf(entity: Entity): OwnFigure {
  const model = entity.kind.body!;
  const { id, position, velocity, drive } = entity;
  const rotation = model.type === 'character' ? identity : entity.rotation;
  // A character that sets off has a drive before it has a velocity.
  const isSettingOff = drive !== undefined && lengthOf(drive) > lengthOf(velocity);
  return { id, model, position, rotation, velocity: isSettingOff ? drive : velocity, entity };
}

export const isDynamic = ({ model }: Figure): boolean => model.type === 'dynamic';

/** The radius about its position within which its aura lies. */
export const rangeOf = ({ model, velocity }: Figure, { seconds, metres }: Aura): number =>
  reachOf(model.solid) + metres + lengthOf(velocity) * seconds;

export const advanced = <F extends Figure>(figure: F, seconds: number): F => ({
  ...figure,
  position: add(figure.position, scale(figure.velocity, seconds)),
});

/** Whether two bodies that keep their velocities come within the aura. It errs towards yes, alike in either order. */
export function mayMeet(a: Figure, b: Figure, { seconds, metres }: Aura): boolean {
  const excess = reachOf(a.model.solid) - reachOf(b.model.solid);
  const [small, large] = excess < 0 || (excess === 0 && a.id < b.id) ? [a, b] : [b, a];
  const relative = subtract(small.velocity, large.velocity);
  const speed = lengthOf(relative);
  const radius = reachOf(small.model.solid) + metres;
  const { solid } = large.model;
  if (distance(a.position, b.position) > radius + reachOf(solid) + speed * seconds) return false;
  const pose = { origin: large.position, rotation: large.rotation };
  if (gapTo(solid, pose, small.position) <= radius) return true;
  return (
    speed > 0 && castAt(solid, pose, small.position, scale(relative, 1 / speed), radius, speed * seconds) !== undefined
  );
}

/** A figure with a longer range is indexed apart, so that one wall or bullet does not widen every search. */
const shortMetres = 4;

/** Finds the figures whose auras may reach a given one's. It is built on the first search. */
export class FigureIndex<F extends Figure> {
  readonly #tiers = [new CellIndex(shortMetres), new CellIndex(4 * shortMetres)];
  readonly #longest = [0, 0];
  #figures: readonly F[] = [];
  #source: (() => readonly F[]) | undefined;

  constructor(private readonly aura: Aura) {}

  reset(source: () => readonly F[]): void {
    this.#source = source;
  }

  /** Candidates, which the caller tests. */
  near(figure: Figure): F[] {
    if (this.#source) this.#build(this.#source());
    const [x, , z] = figure.position;
    const range = rangeOf(figure, this.aura);
    const found: F[] = [];
    this.#tiers.forEach((grid, tier) => {
      const count = grid.query(x, z, range + this.#longest[tier]);
      for (let index = 0; index < count; index++) found.push(this.#figures[grid.found[index]]);
    });
    return found;
  }

  #build(figures: readonly F[]): void {
    this.#source = undefined;
    this.#figures = figures;
    this.#longest.fill(0);
    for (const grid of this.#tiers) grid.reset();
    figures.forEach((figure, index) => {
      const range = rangeOf(figure, this.aura);
      const tier = Number(range > shortMetres);
      this.#longest[tier] = Math.max(this.#longest[tier], range);
      this.#tiers[tier].add(index, figure.position[0], figure.position[2]);
    });
  }
}
