import type { Entity } from '../../entity/entity.ts';
import { dot, inverse, lengthOf, type Quat, rotate, scale, subtract, type Vec3, zero } from '../../math/vector.ts';
import type { Blow } from '../../replication/packet.ts';
import type { Replica } from '../../replication/replica.ts';
import type { Uses } from '../../simulation/parts.ts';
import { type Aura, type Figure, figureOf, isDynamic, mayMeet } from './figure.ts';
import { colliderOf, fromVector, toRotation, toVector } from './rapier.ts';

type Deps = Uses<'entities' | 'publisher'>;

/** A body on the other side of a doorway, as it appears on this one. */
export interface Proxy extends Figure {
  readonly replica: Replica;
  /** From its scope's axes to this one's. */
  readonly turn: Quat;
  /** Whether this is the side that the portal stands on. */
  readonly isNearSide: boolean;
  /** The bodies here that are admitted to its link. */
  readonly opposite: readonly Entity[];
}

interface Struck {
  readonly replica: Replica;
  readonly blowsTaken: number;
  /** In this scope's axes. */
  readonly change: Vec3;
  readonly tick: number;
}

/** Slower than this, in metres a second, a body is at rest, or only leans on another. */
const leanSpeed = 0.1;
/** A contact whose normal is steeper than this bears a weight. */
const bearingSlope = 0.7;
const contactMetres = 0.02;
/** How long the far side has to take a blow, before the body may be struck again. */
const answerSeconds = 0.5;

/** The direction from `a` to `b` where they first touch within `seconds`, if they do. */
function normalOf(a: Figure, b: Figure, seconds: number): Vec3 | undefined {
  const [first, second] = [a, b].map(({ model }) => colliderOf(model.solid).shape);
  const [still, turnA, turnB] = [toVector(zero), toRotation(a.rotation), toRotation(b.rotation)];
  const offset = subtract(b.position, a.position);
  const closing = subtract(a.velocity, b.velocity);
  const contactAfter = (time: number): Vec3 | undefined => {
    const at = toVector(subtract(offset, scale(closing, time)));
    const contact = first.contactShape(still, turnA, second, at, turnB, contactMetres);
    return contact ? fromVector(contact.normal1) : undefined;
  };
  const cast = (): number | undefined =>
    first.castShape(still, turnA, toVector(closing), second, toVector(offset), turnB, still, 0, seconds, true)
      ?.time_of_impact;
  return contactAfter(0) ?? contactAfter(cast() ?? 0);
}

/**
 * Collisions between dynamic bodies on the two sides of a doorway, which cannot be gathered since each must stay in its
 * scope. The near side works out the impulse, gives its own body one half, and streams the other to the far side. So
 * momentum is conserved, and each collision is counted once.
 */
export class Impacts {
  /** By id: the far bodies that have yet to take their blow. */
  readonly #struck = new Map<string, Struck>();
  readonly #taken = new WeakSet<Blow>();

  /** `kick` adds to a body's velocity. */
  constructor(
    private readonly deps: Deps,
    private readonly touch: Aura,
    private readonly kick: (entity: Entity, change: Vec3) => void,
  ) {}

  /** Applies the changes of velocity that the near side has worked out for bodies here. */
  take(blows: Iterable<Blow>): void {
    const { entities, publisher, clock, world } = this.deps;
    const isStale = (tick: number): boolean => clock.tick - tick > answerSeconds * world.tickRate;
    for (const blow of blows) {
      const [id, epoch, change, tick] = blow;
      const entity = entities.byId.get(id);
      if (entity?.epoch !== epoch || isStale(tick) || this.#taken.has(blow)) continue;
      this.#taken.add(blow);
      this.kick(entity, change);
      publisher.takeBlow(entity);
    }
    for (const [id, { replica, blowsTaken, change, tick }] of this.#struck) {
      const isTaken = replica.blowsTaken !== blowsTaken;
      // It came through the door before the blow got to it.
      const arrival = isTaken ? undefined : entities.byId.get(id);
      if (arrival) this.kick(arrival, change);
      if (isTaken || arrival || isStale(tick)) this.#struck.delete(id);
    }
  }

  /** Deals with what is about to hit a dynamic proxy. Returns whether the proxy is to stand in the way, unmoving. */
  meet(proxy: Proxy): boolean {
    let isSolid = lengthOf(proxy.velocity) < leanSpeed;
    let isBearing = false;
    for (const figure of proxy.opposite.map(figureOf)) {
      if (!isDynamic(figure) || !mayMeet(figure, proxy, this.touch)) continue;
      const normal = normalOf(figure, proxy, this.touch.seconds);
      if (!normal) continue;
      const closing = dot(subtract(figure.velocity, proxy.velocity), normal);
      if (Math.abs(normal[1]) > bearingSlope) isBearing = true;
      else if (closing > leanSpeed) {
        isSolid = false;
        if (proxy.isNearSide && !this.#struck.has(proxy.id)) this.#strike(figure.entity, proxy, scale(normal, closing));
      }
    }
    return isBearing || (isSolid && !this.#struck.has(proxy.id));
  }

  #strike(entity: Entity, { id, model, replica, turn }: Proxy, closing: Vec3): void {
    const own = entity.kind.body!;
    // Rapier, too, takes the mean of two restitutions.
    const impulse = scale(closing, (1 + (own.restitution + model.restitution) / 2) / (1 / own.mass + 1 / model.mass));
    const change = scale(impulse, 1 / model.mass);
    this.kick(entity, scale(impulse, -1 / own.mass));
    const { tick } = this.deps.clock;
    this.#struck.set(id, { replica, blowsTaken: replica.blowsTaken, change, tick });
    this.deps.publisher.strike([id, replica.epoch, rotate(inverse(turn), change), tick]);
  }
}
