import { quote, SeamlineError } from '../../base/error.ts';
import { limits } from '../../base/limits.ts';
import type { Entity } from '../../entity/entity.ts';
import type { Attachment, Goal } from '../../entity/record.ts';
import { type Frame, intoFrame, outOfFrame } from '../../math/frame.ts';
import { add, inverse, multiply, scale, subtract, type Vec3, zero } from '../../math/vector.ts';
import { checkId } from '../../schema/entity-id.ts';
import { interiorId } from '../../schema/interior.ts';
import { type Location, locationIn, makeLocation } from '../../schema/location.ts';
import type { Simulation } from '../../simulation/simulation.ts';

const frameOf = ({ position, rotation }: Entity): Frame => ({ origin: position, rotation });

/**
 * Entities that ride in others. A rider's seat, in its carrier's frame, is the truth, and its pose in the container
 * is worked out from that each tick, so that everything else can treat it as any other entity.
 */
export class Carriers {
  readonly riders = new Set<Entity>();
  readonly #sim: Simulation;

  constructor(sim: Simulation) {
    this.#sim = sim;
  }

  carrierOf({ seat }: Entity): Entity | undefined {
    return seat && this.#sim.entities.byId.get(seat.carrier);
  }

  /** Only those that ride in it directly. */
  ridersOf(carrier: Entity): Entity[] {
    return carrier.kind.interior ? [...this.riders].filter(({ seat }) => seat!.carrier === carrier.id) : [];
  }

  /** The entity, its riders, theirs, and so on. */
  withRiders(entity: Entity): Entity[] {
    return [entity, ...this.ridersOf(entity).flatMap((rider) => this.withRiders(rider))];
  }

  locationOf(entity: Entity): Location {
    const { seat, position, rotation } = entity;
    const { place } = this.#sim;
    return seat
      ? makeLocation(place.scopeKey, interiorId(seat.carrier), seat.position, seat.rotation)
      : locationIn(place, position, rotation);
  }

  /** Why the rider cannot board that carrier, which is in this container, if it cannot. */
  objection(rider: Entity, carrier: Entity): SeamlineError | undefined {
    const chain: Entity[] = [];
    for (let next: Entity | undefined = carrier; next; next = this.carrierOf(next)) chain.push(next);
    if (chain.includes(rider)) {
      return new SeamlineError(
        'NotAllowed',
        `${quote(rider.id)} cannot ride in ${quote(carrier.id)}, which it carries or is.`,
      );
    }
    const height = (entity: Entity): number => 1 + Math.max(0, ...this.ridersOf(entity).map(height));
    const load = new Set([...this.withRiders(chain.at(-1)!), ...this.withRiders(rider)]).size - 1;
    if (chain.length + height(rider) <= limits.carrierDepth && load <= limits.riders) return undefined;
    return new SeamlineError(
      'LimitReached',
      `Carriers nest ${limits.carrierDepth} deep, and carry ${limits.riders} riders in all.`,
    );
  }

  /** Checks a request to board. */
  goalOf(rider: Entity, carrier: string, position: Vec3 | undefined): Goal {
    const sim = this.#sim;
    const kind = checkId(sim.world, carrier, 'The carrier');
    if (!kind.interior)
      throw new SeamlineError('NotAllowed', `${kind.name} has no interior to ride in. Give it one in defineEntity.`);
    const local = sim.entities.byId.get(carrier);
    if (!local && !sim.proximity.see(carrier) && !sim.transactions.spawned.includes(carrier)) {
      throw new SeamlineError(
        'NotFound',
        `${quote(carrier)} is not in sight, so it cannot be boarded. self.see(id) tells beforehand.`,
      );
    }
    const objection = local && this.objection(rider, local);
    if (objection) throw objection;
    return { to: sim.place.key, ride: carrier, position };
  }

  /** Works towards a goal of riding. Returns whether the entity has boarded, or gone to its carrier's container. */
  pursue(rider: Entity, goal: Goal): boolean {
    const sim = this.#sim;
    const carrier = sim.entities.byId.get(goal.ride!);
    const seen = sim.proximity.see(goal.ride!) && sim.ports.replicas.find(goal.ride!);
    if (!carrier && seen) {
      if (seen.place.key === sim.place.key || !sim.neighbourhood.isReachable(seen.place.key)) return false;
      this.leave(rider);
      return sim.handovers.shift(rider, seen.place);
    }
    rider.traits = { ...rider.traits, goal: undefined };
    sim.changed(rider);
    const objection = carrier ? this.objection(rider, carrier)?.message : 'the carrier is gone.';
    if (objection)
      sim.ports.report({ level: 'warn', address: `entity/${rider.id}`, message: `It did not board: ${objection}` });
    else this.#board(rider, carrier!, goal);
    return true;
  }

  /** It keeps its pose and its velocity in the world. */
  leave(rider: Entity): void {
    if (!this.riders.delete(rider)) return;
    rider.seat = undefined;
    rider.drive = rider.kind.body?.type === 'character' ? zero : undefined;
    rider.unplaced = true;
    this.#sim.embody(rider);
    this.#sim.publisher.place(rider, undefined);
    this.#sim.changed(rider);
  }

  unload(carrier: Entity): void {
    for (const rider of this.ridersOf(carrier)) this.leave(rider);
  }

  /** One tick of a rider's own walking. */
  walk(rider: Entity): void {
    const { seat, drive = zero } = rider;
    const carrier = this.carrierOf(rider);
    if (!carrier || drive.every((part) => part === 0)) return;
    rider.seat = {
      ...seat!,
      position: within(carrier, add(seat!.position, scale(drive, 1 / this.#sim.world.tickRate))),
    };
    this.#sim.entities.save(rider);
  }

  /** Call it after the carriers have moved. */
  step(): void {
    if (this.riders.size === 0) return;
    const placed = new Set<Entity>();
    const place = (rider: Entity): void => {
      const carrier = this.carrierOf(rider);
      if (!carrier?.kind.interior) return this.leave(rider);
      if (placed.size === placed.add(rider).size) return;
      if (carrier.seat) place(carrier);
      this.walk(rider);
      const before = rider.position;
      this.#follow(rider, carrier);
      // After a handover it makes up ticks, or stands somewhere new, and neither is a speed.
      const step = scale(subtract(rider.position, before), this.#sim.world.tickRate);
      rider.velocity = rider.hasFollowed ? step : carrier.velocity;
      rider.hasFollowed = true;
      if (this.#sim.entities.straysAt[rider.slot] === 0) this.#sim.entities.wake(rider);
    };
    for (const rider of this.riders) place(rider);
  }

  #board(rider: Entity, carrier: Entity, { position, rotation }: Goal): void {
    const sim = this.#sim;
    const seat: Attachment = {
      carrier: carrier.id,
      position: within(carrier, position ?? intoFrame(frameOf(carrier), rider.position)),
      rotation: rotation ?? multiply(inverse(carrier.rotation), rider.rotation),
    };
    sim.bodies?.remove(rider);
    Object.assign(rider, {
      seat,
      drive: zero,
      spin: undefined,
      footing: undefined,
      isActive: false,
      sweepFrom: undefined,
      stepFrom: undefined,
    });
    this.riders.add(rider);
    this.#follow(rider, carrier);
    rider.velocity = carrier.velocity;
    rider.hasFollowed = true;
    sim.publisher.place(rider, undefined);
    sim.changed(rider);
  }

  #follow(rider: Entity, carrier: Entity): void {
    rider.position = outOfFrame(frameOf(carrier), rider.seat!.position);
    rider.rotation = multiply(carrier.rotation, rider.seat!.rotation);
  }
}

function within({ kind }: Entity, point: Vec3): Vec3 {
  const { center, size } = kind.interior!;
  const clamp = (axis: number): number =>
    Math.max(center[axis] - size[axis] / 2, Math.min(center[axis] + size[axis] / 2, point[axis]));
  return [clamp(0), clamp(1), clamp(2)];
}
