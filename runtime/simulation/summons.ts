import type { ActorKey } from '../base/actor-key.ts';
import type { Entity } from '../entity/entity.ts';
import { kindOf } from '../schema/entity-id.ts';
import type { Place } from '../topology/place.ts';
import type { Uses } from './parts.ts';
import type { System } from './system.ts';

type Deps = Uses<'entities' | 'escorts' | 'portals' | 'siblings'> & {
  /** Hands the entity over, unless something here needs it. Returns false if it should be asked again. */
  readonly release: (entity: Entity, to: Place) => boolean;
};

/** An entity that has not come in this time is in another container. It is asked for less often, and not waited for. */
const patienceMs = 500;
const repeatMs = { patient: 100, after: 1000 };

interface Call {
  readonly since: number;
  sentAt: number;
  wantedAt: number;
}

/**
 * Some things work only between entities in one container: a leader takes its companions along, and a portal's policy is
 * given the member that it judges. In a container that is split, the sibling that has such an entity is asked for it.
 */
export class Summons implements System {
  readonly #calls = new Map<string, Call>();
  /** What siblings have asked for. */
  readonly #asked = new Map<string, { readonly to: ActorKey; readonly until: number }>();

  constructor(private readonly deps: Deps) {}

  get isBusy(): boolean {
    return this.#asked.size > 0;
  }

  get hasChores(): boolean {
    return this.#calls.size > 0;
  }

  /** Whether a portal here has yet to judge the pawn. */
  holds({ id, player }: Entity): boolean {
    return player !== undefined && this.deps.portals.all.some(({ undecided }) => undecided.includes(id));
  }

  /** Whether a companion of the leader may be about to come from a sibling. */
  awaitsFor(leader: Entity): boolean {
    if (!this.deps.siblings.isSplit) return false;
    const calls = this.#companionsAmong(leader.traits.companions ?? []).map((id) => this.#want(id));
    return calls.some((call) => call && this.deps.clock.now - call.since < patienceMs);
  }

  hear(ids: readonly string[], to: ActorKey): void {
    const { entities, clock } = this.deps;
    for (const id of ids) if (entities.byId.has(id)) this.#asked.set(id, { to, until: clock.now + patienceMs });
  }

  endStep(isChoreTime: boolean): void {
    const { entities, escorts, portals, siblings, placement, clock } = this.deps;
    for (const [id, { to, until }] of this.#asked) {
      const [entity, place] = [entities.byId.get(id), placement.places.get(to)];
      if (!entity || !place || clock.now > until || this.deps.release(entity, place)) this.#asked.delete(id);
    }
    if (!siblings.isSplit || siblings.isLeaving) {
      if (this.#calls.size > 0) this.#calls.clear();
      return;
    }
    for (const ids of escorts.values()) for (const id of this.#companionsAmong(ids)) this.#want(id);
    if (isChoreTime) {
      for (const leader of entities.leaders) this.awaitsFor(leader);
      for (const { undecided } of portals.all) for (const id of undecided) this.#want(id);
    }
    if (this.#calls.size > 0) this.#send();
  }

  #companionsAmong(ids: readonly string[]): string[] {
    return ids.filter((id) => kindOf(id) !== this.deps.world.pawn?.name);
  }

  /** Nothing, if it is here. */
  #want(id: string): Call | undefined {
    const { entities, clock } = this.deps;
    if (entities.byId.has(id)) return void this.#calls.delete(id);
    const call = this.#calls.get(id) ?? { since: clock.now, sentAt: -Infinity, wantedAt: 0 };
    call.wantedAt = clock.now;
    this.#calls.set(id, call);
    return call;
  }

  #send(): void {
    const { place, placement, ports, clock } = this.deps;
    const ids: string[] = [];
    for (const [id, call] of this.#calls) {
      const waitMs = clock.now - call.since < patienceMs ? repeatMs.patient : repeatMs.after;
      if (clock.now - call.wantedAt > repeatMs.after) this.#calls.delete(id);
      else if (clock.now - call.sentAt >= waitMs && ids.push(id)) call.sentAt = clock.now;
    }
    if (ids.length === 0) return;
    for (const { key } of placement.splits.familyOf(place))
      if (key !== place.key) ports.send(key, { type: 'summons', ids, to: place.key });
  }
}
