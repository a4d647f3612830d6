import type { Entity } from '../../entity/entity.ts';
import { distance, lengthOf, type Quat, type Vec3 } from '../../math/vector.ts';
import { fromVector, type Rapier } from './rapier.ts';
import type { Presence } from './tile.ts';

/** A body jitters if it stays within these for so long, and overlaps something. */
const jitter = { seconds: 3, metres: 0.2, radians: 0.5, metresPerSecond: 1, radiansPerSecond: 2 };
const overlapMetres = 0.003;

interface Anchor {
  readonly position: Vec3;
  readonly rotation: Quat;
  readonly tick: number;
}

const angleBetween = (a: Quat, b: Quat): number =>
  2 * Math.acos(Math.min(1, Math.abs(a[0] * b[0] + a[1] * b[1] + a[2] * b[2] + a[3] * b[3])));

/**
 * Puts to sleep a dynamic body that is getting nowhere. One that is wedged between things which cannot be pushed, such
 * as two characters, is thrown from each to the other, and Rapier would keep it awake for ever.
 */
export class JitterSleep {
  readonly #anchors = new Map<Entity, Anchor>();
  readonly #patienceTicks: number;

  constructor(
    private readonly world: Rapier.World,
    tickRate: number,
  ) {
    this.#patienceTicks = jitter.seconds * tickRate;
  }

  /** For a body that has left, or that game code has moved. */
  forget(entity: Entity): void {
    if (this.#anchors.size > 0) this.#anchors.delete(entity);
  }

  /** Call it a few times a second. */
  calm(own: ReadonlyMap<Entity, Presence>, tick: number): void {
    const stuck = new Set<Rapier.Collider>();
    for (const [entity, { body, collider }] of own) {
      if (entity.kind.body!.type === 'dynamic' && this.#isStuck(entity, body, tick)) stuck.add(collider);
    }
    for (const first of stuck) {
      const heap = this.#heapOf(first);
      // Rapier puts all that touch to sleep together, so one that is on its way keeps the rest awake.
      if (heap.every((each) => stuck.has(each)) && heap.some((each) => this.#overlaps(each)))
        for (const each of heap) each.parent()!.sleep();
      for (const each of heap) stuck.delete(each);
    }
  }

  #isStuck(entity: Entity, body: Rapier.RigidBody, tick: number): boolean {
    const isSlow =
      entity.isActive &&
      lengthOf(entity.velocity) < jitter.metresPerSecond &&
      lengthOf(fromVector(body.angvel())) < jitter.radiansPerSecond;
    if (!isSlow) {
      this.forget(entity);
      return false;
    }
    const anchor = this.#anchors.get(entity);
    const { position, rotation } = entity;
    if (
      anchor &&
      distance(anchor.position, position) <= jitter.metres &&
      angleBetween(anchor.rotation, rotation) <= jitter.radians
    )
      return tick - anchor.tick >= this.#patienceTicks;
    this.#anchors.set(entity, { position, rotation, tick });
    return false;
  }

  /** The dynamic bodies that are in touch with this one, directly or through each other. */
  #heapOf(first: Rapier.Collider): Rapier.Collider[] {
    const heap = new Set([first]);
    for (const member of heap)
      for (const other of this.#around(member)) if (other.parent()?.isDynamic()) heap.add(other);
    return [...heap];
  }

  #overlaps(collider: Rapier.Collider): boolean {
    return this.#around(collider).some((other) => (collider.contactCollider(other, 0)?.distance ?? 0) < -overlapMetres);
  }

  #around(collider: Rapier.Collider): Rapier.Collider[] {
    const others: Rapier.Collider[] = [];
    // Until the next step, Rapier gives null for a neighbour that has been removed.
    this.world.contactPairsWith(collider, (other: Rapier.Collider | null) => other && others.push(other));
    return others;
  }
}
