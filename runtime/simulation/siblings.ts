import type { ActorKey } from '../base/actor-key.ts';
import { limits } from '../base/limits.ts';
import type { Entity } from '../entity/entity.ts';
import type { Vec3 } from '../math/vector.ts';
import type { Place } from '../topology/place.ts';
import type { Envelope } from './envelope.ts';
import type { Uses } from './parts.ts';
import type { Wanted } from './ports.ts';
import { catchUpSeconds } from './step-clock.ts';
import type { System } from './system.ts';

type Deps = Uses<'entities' | 'channel' | 'router'>;

/** A merging piece stays listed for this long after its last entity has gone, for those that were on their way to it. */
const emptyMs = 2000;
/** How long it remembers an entity that went to a sibling. A script's roll call of them all must take less. */
export const departureMs = 5000;

/** So many may go to siblings in any tick. */
const minShifts = 8;

const corners = [
  [-1, -1],
  [-1, 1],
  [1, -1],
  [1, 1],
];

/** Those that stay in their container wherever they are, or that others' physics holds on to. */
export const staysInWhole = ({ traits, kind }: Entity): boolean =>
  Boolean(traits.pinned) || kind.body?.type === 'static';

/** How a container that is split, or a piece of one, shares the entities of the whole with its siblings. */
export class Siblings implements System {
  /** The entities that lately went to a sibling, with when. The earliest is first. */
  readonly departures = new Map<string, number>();
  #shifts = 0;
  #emptySince = Infinity;
  #wasStranded = false;

  constructor(private readonly deps: Deps) {}

  get isSplit(): boolean {
    const { place, placement } = this.deps;
    return place.path !== '' || placement.splits.piecesOf(place).length > 0;
  }

  get isLeaving(): boolean {
    return this.deps.placement.splits.isLeaving(this.deps.place);
  }

  /** It must stay loaded until the coordinator has heard that it is empty. */
  get isInUse(): boolean {
    return this.#mergingSince !== undefined;
  }

  get hasChores(): boolean {
    return this.departures.size > 0 || this.isInUse;
  }

  /** If it is merging and has handed everything on, when that merge began. */
  get emptied(): number | undefined {
    const isEmpty = this.deps.entities.byId.size === 0 && this.deps.clock.now - this.#emptySince >= emptyMs;
    return isEmpty ? this.#mergingSince : undefined;
  }

  /** The sibling that should have the entity, if any. It stays while within `slackMetres` of this one's ground. */
  ownerOf(entity: Entity, point: Vec3, slackMetres: number): Place | undefined {
    if (!this.isSplit) return undefined;
    const { place, placement } = this.deps;
    const isHere = ([x, z]: number[]): boolean =>
      placement.splits.pieceAt(place, [point[0] + x * slackMetres, point[1], point[2] + z * slackMetres], place).key ===
      place.key;
    const owner = this.destinationIn(place, entity, point);
    return owner.key === place.key || (!staysInWhole(entity) && corners.some(isHere)) ? undefined : owner;
  }

  /** Where in this container, which may be another, the entity belongs. */
  destinationIn(container: Place, entity: Entity, point: Vec3): Place {
    const { place, placement } = this.deps;
    return staysInWhole(entity) ? container.whole : placement.splits.pieceAt(container, point, place);
  }

  isSibling(other: Place | undefined): boolean {
    return other !== undefined && other.key !== this.deps.place.key && other.whole.key === this.deps.place.whole.key;
  }

  /**
   * A crowd goes over a few ticks, so that no one tick or commit is long. An overloaded host is behind, and those who leave it
   * make up those ticks on arrival. That is kept to half of the work of a tick here, or the sibling would fall silent.
   */
  get mayShift(): boolean {
    if (this.#shifts < minShifts) return true;
    const { entities, clock, ports, world } = this.deps;
    const lateSeconds = Math.min(catchUpSeconds, (ports.meshTime() - clock.now) / 1000);
    const owedTicks = this.#shifts * Math.floor(lateSeconds * world.tickRate);
    return this.#shifts < limits.pieceHandoversPerTick && owedTicks < entities.byId.size / 2;
  }

  noteDeparture(entity: Entity, to: ActorKey): void {
    if (!this.isSplit || !this.isSibling(this.deps.placement.places.get(to))) return;
    this.#shifts++;
    this.departures.delete(entity.id);
    this.departures.set(entity.id, this.deps.clock.now);
  }

  endStep(isChoreTime: boolean): void {
    const { entities, channel, clock } = this.deps;
    this.#shifts = 0;
    if (entities.byId.size + channel.unacknowledged > 0 || this.#mergingSince === undefined)
      this.#emptySince = Infinity;
    else this.#emptySince = Math.min(this.#emptySince, clock.now);
    if (!isChoreTime) return;
    for (const [id, at] of this.departures) {
      if (clock.now - at < departureMs) break;
      this.departures.delete(id);
    }
  }

  wantsChanged(): boolean {
    const isStranded = this.isLeaving && !this.isInUse && this.deps.entities.byId.size > 0;
    return this.#wasStranded !== (this.#wasStranded = isStranded);
  }

  /** An entity that comes after the merge must be able to wake the whole, even in an instance that has retired. */
  addWanted(wanted: Wanted): void {
    if (this.#wasStranded) wanted.set(this.deps.place.whole.key, true);
  }

  open(envelope: Envelope): void {
    if (envelope.type === 'deadLetter') this.deps.router.bury(envelope.returned, envelope.from);
  }

  get #mergingSince(): number | undefined {
    const listing = this.deps.placement.splits.listingOf(this.deps.place);
    return listing?.phase === 'Merging' ? listing.since : undefined;
  }
}
