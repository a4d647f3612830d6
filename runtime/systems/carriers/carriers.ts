import { quote, SeamlineError } from '../../base/error.ts';
import { limits } from '../../base/limits.ts';
import { diff } from '../../base/patch.ts';
import type { Entity } from '../../entity/entity.ts';
import { type Attachment, type Goal, immovable } from '../../entity/record.ts';
import { frameOf, intoFrame, outOfFrame } from '../../math/frame.ts';
import { add, inverse, multiply, scale, subtract, type Vec3, zero } from '../../math/vector.ts';
import { checkId } from '../../schema/entity-id.ts';
import { interiorId, withinInterior } from '../../schema/interior.ts';
import { type Location, locationIn, makeLocation } from '../../schema/location.ts';
import { isStatic } from '../../schema/static-shape.ts';
import type { Uses } from '../../simulation/parts.ts';
import type { Riding, System } from '../../simulation/system.ts';
import type { Place } from '../../topology/place.ts';

type Deps = Uses<'entities' | 'publisher' | 'changed' | 'systems' | 'transactions' | 'neighbourhood' | 'proximity'>;

/**
 * Entities that ride in others. A rider's seat, in its carrier's frame, is the truth, and its pose in the container
 * is worked out from that each tick, so that everything else can treat it as any other entity.
 */
export class Carriers implements System, Riding {
  readonly riders = new Set<Entity>();

  constructor(private readonly deps: Deps) {}

  carrierOf({ seat }: Entity): Entity | undefined {
    return seat && this.deps.entities.byId.get(seat.carrier);
  }

  ridersOf(carrier: Entity): Entity[] {
    return carrier.kind.interior ? [...this.riders].filter(({ seat }) => seat!.carrier === carrier.id) : [];
  }

  withRiders(entity: Entity): Entity[] {
    return [entity, ...this.ridersOf(entity).flatMap((rider) => this.withRiders(rider))];
  }

  locationOf(entity: Entity): Location {
    const { seat, position, rotation } = entity;
    const { place } = this.deps;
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

  goalOf(rider: Entity, carrier: string, position: Vec3 | undefined, drives: boolean): Goal {
    const deps = this.deps;
    if (isStatic(rider.kind)) throw immovable(rider.kind);
    const kind = checkId(deps.world, carrier, 'The carrier');
    if (!kind.interior)
      throw new SeamlineError('NotAllowed', `${kind.name} has no interior to ride in. Give it one in defineEntity.`);
    if (drives && !rider.player)
      throw new SeamlineError('NotAllowed', `Only a player's pawn has input to drive with, and ${rider.id} is none.`);
    if (drives && (!kind.move || kind === deps.world.pawn)) {
      const why = kind.move ? 'is moved by its own player' : "has no move. Give it one, and the pawn's input";
      throw new SeamlineError('NotAllowed', `${kind.name} cannot be driven: it ${why}.`);
    }
    const local = deps.entities.byId.get(carrier);
    if (!local && !deps.proximity.see(carrier) && !deps.transactions.spawned.includes(carrier)) {
      throw new SeamlineError(
        'NotFound',
        `${quote(carrier)} is not in sight, so it cannot be boarded. self.see(id) tells beforehand.`,
      );
    }
    const objection = local && this.objection(rider, local);
    if (objection) throw objection;
    return { to: deps.place.key, ride: carrier, position, ...(drives && { drives }) };
  }

  pursue(rider: Entity, goal: Goal): boolean | Place {
    const deps = this.deps;
    const carrier = deps.entities.byId.get(goal.ride!);
    const seen = deps.proximity.see(goal.ride!) && deps.replicas.find(goal.ride!);
    if (!carrier && seen) {
      if (seen.place.key === deps.place.key || !deps.neighbourhood.isReachable(seen.place.key)) return false;
      this.leave(rider);
      return seen.place;
    }
    if (!carrier && !deps.proximity.isAbsent(goal.ride!)) return false;
    rider.traits = { ...rider.traits, goal: undefined };
    deps.changed(rider);
    const objection = carrier ? this.objection(rider, carrier)?.message : 'the carrier is gone.';
    if (objection)
      deps.ports.report({ level: 'warn', address: `entity/${rider.id}`, message: `It did not board: ${objection}` });
    else this.#board(rider, carrier!, goal);
    return true;
  }

  leave(rider: Entity): void {
    if (!this.riders.delete(rider)) return;
    this.#letGo(rider);
    rider.seat = rider.aboard = undefined;
    rider.drive = rider.kind.body?.type === 'character' ? zero : undefined;
    // With no input, `move` does not run, so nothing would take the carrier's speed from the pawn.
    const { player, kind } = rider;
    if (player && player.input === undefined && kind.move && kind.body?.type !== 'dynamic') rider.halt();
    rider.unplaced = true;
    for (const system of this.deps.systems) system.added?.(rider);
    this.deps.publisher.place(rider, undefined);
    this.deps.changed(rider);
  }

  unload(carrier: Entity): void {
    for (const rider of this.ridersOf(carrier)) this.leave(rider);
  }

  added(entity: Entity): void {
    if (!entity.seat) return;
    this.riders.add(entity);
    this.#tell(entity);
  }

  despawning(entity: Entity): void {
    this.unload(entity);
  }

  removed(entity: Entity): void {
    if (entity.seat) this.riders.delete(entity);
  }

  moveLate(entity: Entity): boolean {
    if (entity.seat) this.#walk(entity);
    return entity.seat !== undefined;
  }

  /** One tick of a rider's own walking. */
  #walk(rider: Entity): void {
    const { seat, drive = zero } = rider;
    const carrier = this.carrierOf(rider);
    if (!carrier || drive.every((part) => part === 0)) return;
    const step = scale(drive, 1 / this.deps.world.tickRate);
    rider.seat = { ...seat!, position: withinInterior(carrier.kind, add(seat!.position, step)) };
    this.deps.entities.save(rider);
  }

  moved(): void {
    if (this.riders.size === 0) return;
    const placed = new Set<Entity>();
    const place = (rider: Entity): void => {
      const carrier = this.carrierOf(rider);
      if (!carrier?.kind.interior) return this.leave(rider);
      if (placed.has(rider)) return;
      placed.add(rider);
      if (carrier.seat) place(carrier);
      this.#walk(rider);
      const before = rider.position;
      this.#follow(rider, carrier);
      // Its first step after a handover is a jump to where its carrier now is, which is no measure of its speed.
      const step = scale(subtract(rider.position, before), this.deps.world.tickRate);
      rider.velocity = rider.hasFollowed ? step : carrier.velocity;
      rider.hasFollowed = true;
      this.#tell(rider);
      if (this.deps.entities.straysAt[rider.slot] === 0) this.deps.entities.wake(rider);
    };
    for (const rider of this.riders) place(rider);
  }

  #board(rider: Entity, carrier: Entity, { position, rotation, drives }: Goal): void {
    const deps = this.deps;
    const seat: Attachment = {
      carrier: carrier.id,
      since: deps.clock.tick,
      position: withinInterior(carrier.kind, position ?? intoFrame(frameOf(carrier), rider.position)),
      rotation: rotation ?? multiply(inverse(carrier.rotation), rider.rotation),
    };
    if (!rider.seat) for (const system of deps.systems) system.removed?.(rider);
    if (!drives || rider.driven !== carrier) this.#letGo(rider);
    // Whoever asks second is a passenger. A refusal would depend on which container the carrier was in.
    if (drives && carrier.traits.driver === undefined) {
      carrier.traits = { ...carrier.traits, driver: rider.id };
      deps.changed(carrier);
    }
    rider.seat = seat;
    rider.drive = zero;
    rider.isActive = false;
    rider.spin = rider.footing = rider.sweepFrom = rider.stepFrom = undefined;
    this.riders.add(rider);
    this.#follow(rider, carrier);
    rider.velocity = carrier.velocity;
    rider.hasFollowed = true;
    this.#tell(rider);
    deps.publisher.place(rider, undefined);
    deps.changed(rider);
  }

  /** A carrier that loses its driver stops, or it would roll on for ever. */
  #letGo({ driven }: Entity): void {
    if (!driven) return;
    driven.traits = { ...driven.traits, driver: undefined };
    if (driven.kind.body?.type !== 'dynamic') driven.halt();
    this.deps.changed(driven);
  }

  /** Gives a pawn's client what it predicts from. */
  #tell(rider: Entity): void {
    if (!rider.player) return;
    const { seat, driven, aboard } = rider;
    const drive = driven ? (driven.drive ?? driven.velocity) : rider.drive!;
    const now = {
      position: seat!.position,
      rotation: seat!.rotation,
      drive,
      ...(driven && { heading: driven.rotation }),
    };
    if (aboard && !diff(aboard, { ...now, tick: aboard.tick })) return;
    rider.aboard = { ...now, tick: this.deps.clock.tick };
    this.deps.publisher.touch(rider);
  }

  #follow(rider: Entity, carrier: Entity): void {
    rider.position = outOfFrame(frameOf(carrier), rider.seat!.position);
    rider.rotation = multiply(carrier.rotation, rider.seat!.rotation);
  }
}
