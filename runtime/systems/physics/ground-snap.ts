import type { Entity } from '../../entity/entity.ts';
import type { StaticSource } from '../../entity/static-index.ts';
import type { Box } from '../../math/box.ts';
import { add, distance, identity, type Vec3, zero } from '../../math/vector.ts';
import { landOf } from '../../schema/land.ts';
import type { PieceModel } from '../../schema/physics-spec.ts';
import type { Setting, Uses } from '../../simulation/parts.ts';
import { skinMetres } from './hull.ts';
import { type Landscape, landscapeOf } from './landscape.ts';
import { fromVector, type Rapier } from './rapier.ts';
import { extentAlong } from './solid.ts';
import type { Presence } from './tile.ts';
import { trianglesIn } from './triangles.ts';

/** Ground is looked for this far above and below. */
const rangeMetres = 8192;
const columnMetres = 0.01;
/** A body that is further than this from where Rapier has it has been put there. */
const jumpMetres = 0.1;

/** The heights over the column's middle at which the piece would stop a fall. */
function floorsOf(piece: PieceModel, column: Box): number[] {
  const heights = trianglesIn([piece], column).filter((_, index) => index % 3 === 1);
  return 'solid' in piece.form && heights.length > 0 ? [Math.max(...heights)] : [...heights];
}

/**
 * A game can hardly know the height of generated ground wherever it puts a body, and a new release may raise it. So a body
 * that is put under the ground of endless land, where it would fall for ever, is lifted onto it.
 */
export class GroundSnap {
  /** The bodies that have been put somewhere, and have yet to be looked at. */
  readonly placed = new Set<Entity>();
  readonly #landscape: Landscape;

  constructor(private readonly deps: Uses<'entities'> & { readonly statics: StaticSource | undefined }) {
    this.#landscape = landscapeOf(deps);
  }

  static isPossibleIn({ world, place }: Setting): boolean {
    return world.physics!.gravity > 0 && landOf(world, place.scopeKey)?.geometry !== undefined;
  }

  /** Call it before the body moves, or changes its tile. */
  noticeJump(entity: Entity, { body, tile }: Presence): void {
    if (entity.isPushed && distance(add(tile.origin, fromVector(body.translation())), entity.position) > jumpMetres)
      this.placed.add(entity);
  }

  /** Call it after a character's step. Returns whether it is in a closed cell. It is then looked at once it has left. */
  review(entity: Entity): boolean {
    const position = this.deps.positionOf(entity);
    const isClosed = this.#landscape.cells.isClosedAt(this.deps.place.scopeKey, position);
    if (isClosed) this.placed.add(entity);
    else if (this.placed.delete(entity) && !entity.footing?.grounded) this.#lift(entity, position);
    return isClosed;
  }

  /** The same before a dynamic body's step. In a closed cell it is held where it is. */
  prepare(entity: Entity, body: Rapier.RigidBody): void {
    const isHeld = this.review(entity);
    if (isHeld) entity.velocity = zero;
    if (isHeld || entity.isPushed) body.setEnabled(!isHeld);
  }

  #lift(entity: Entity, [x, y, z]: Vec3): void {
    const { place, statics, entities } = this.deps;
    const column: Box = { center: [x, y, z], size: [columnMetres, 2 * rangeMetres, columnMetres] };
    const floors = this.#landscape.piecesIn(place.scopeKey, column).flatMap((piece) => floorsOf(piece, column));
    if (floors.length === 0 || floors.some((metres) => metres < -skinMetres)) return;
    const below = statics?.within(column).some(({ bounds }) => bounds.center[1] + bounds.size[1] / 2 < y);
    if (below) return;
    const { type, solid } = entity.kind.body!;
    const stature = extentAlong(solid, type === 'character' ? identity : entity.rotation, [0, 1, 0]) + skinMetres;
    entity.position = add(entity.position, [0, Math.max(...floors) + stature, 0]);
    entities.save(entity);
  }
}
