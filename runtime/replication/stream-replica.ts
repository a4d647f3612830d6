import { applyPatch } from '../base/patch.ts';
import { type Fields, freeze } from '../base/value.ts';
import type { CellIndex } from '../math/cell-index.ts';
import { KindGrids } from '../math/kind-grids.ts';
import { kindOf } from '../schema/entity-id.ts';
import type { KindModel } from '../schema/model.ts';
import type { Links, PortalLink } from '../schema/portal-link.ts';
import type { AddedRow, AddedRows } from '../topology/added-portals.ts';
import type { Place } from '../topology/place.ts';
import type { Blow, Entered, News, Packet, PacketHeader } from './packet.ts';
import type { ReplicaStore } from './replica-store.ts';
import { Replica } from './replica.ts';
import { haltedAt, haltTick } from './track.ts';
import { Transit } from './transit.ts';

/** A container that stays silent in mid-motion for this long is not coming back soon, and its entities vanish. */
const abandonSeconds = 15;

/** Tracks are carried forward over this much of a packet's lateness, and no more. After a pause, it can be minutes old. */
const maxLateSeconds = 1;

/** Besides those of the last packet that had any. */
const keptBlows = 64;

const noLinks: Links = new Map();
const noRows: AddedRows = new Map();

/** A host's copy of one container, rebuilt from its stream. */
export class StreamReplica {
  /** By the slot that the stream uses. */
  bySlot: (Replica | undefined)[] = [];
  /** Those of them that have bodies that can move. */
  readonly bodies = new Set<Replica>();
  /** The latest that its bodies have dealt, for the containers of the bodies that they hit to pick up. */
  blows: readonly Blow[] = [];
  /** It has a snapshot and every packet since, and the container has not closed. */
  synced = false;
  /** Its run-time portals and exits, from its first snapshot on. A change makes a new map. */
  added: AddedRows | undefined;
  refusing = false;
  moving = false;
  preparing: News['preparing'];
  /** Of the last packet, by the container's count. */
  tick = 0;
  generation = 0;
  /** By this host's count. */
  heardAtTick = 0;
  readonly transit: Transit;
  readonly #links = new Map<string, Map<string, PortalLink>>();
  readonly #grids = new KindGrids<KindModel>((grid, kind) => {
    for (let slot = 0; slot < this.bySlot.length; slot++) {
      const replica = this.bySlot[slot];
      if (replica?.kind !== kind) continue;
      const position = replica.track.positionAt(this.#griddedTick);
      grid.add(slot, position[0], position[2]);
    }
  });
  #griddedTick = 0;
  #number = 0;
  /** Where its entities stop, unless another packet comes. */
  #haltTick = 0;
  #halted = false;

  constructor(
    readonly place: Place,
    private readonly replicas: ReplicaStore,
  ) {
    this.transit = new Transit(replicas.world.tickRate, replicas);
  }

  linksOf(portal: string): Links {
    return this.#links.get(portal) ?? noLinks;
  }

  /** The slots of one kind's entities, by their place in the container. All who look into it share this. */
  gridOf(kind: KindModel, tick: number): CellIndex {
    if (tick !== this.#griddedTick) this.#grids.invalidate();
    this.#griddedTick = tick;
    return this.#grids.of(kind);
  }

  /** Whether the packet is worth decoding. One that reveals a gap leaves this replica in need of a snapshot. */
  accepts({ generation, number, type }: PacketHeader): boolean {
    if (generation < this.generation) return false;
    if (generation > this.generation) {
      this.generation = generation;
      this.#number = -1;
      this.synced = false;
    }
    if (type === 'preparing') return this.#number < 0;
    if (type === 'snapshot') return this.synced ? number > this.#number : number >= this.#number;
    if (number <= this.#number) return false;
    if (number > this.#number + 1) this.synced = false;
    return this.synced;
  }

  apply(packet: Packet, nowTick: number): void {
    const { header, tracks } = packet;
    const news = packet.readNews();
    this.preparing = news?.preparing;
    if (header.type === 'preparing') return;
    const replaced = header.type === 'snapshot' ? this.#forget(header.tick) : undefined;
    if (replaced) this.added = noRows;
    this.synced = header.type !== 'closed';
    this.#number = header.number;
    this.tick = header.tick;
    this.heardAtTick = nowTick;
    const { tickRate } = this.replicas.world;
    const lastHaltTick = this.#haltTick;
    this.#haltTick = haltTick(Math.min(nowTick, header.tick + Math.ceil(maxLateSeconds * tickRate)), tickRate);
    this.transit.hear(header, news, nowTick);
    this.replicas.packets++;
    this.#grids.invalidate();
    this.moving = header.moving;
    this.refusing = header.refusing;
    if (this.#halted) this.#retrack((replica) => replica.told);
    this.#halted = false;

    const replicas = this.replicas;
    const { bySlot } = this;
    const entered = news?.entered?.map((each) => this.#enter(each));
    for (let slot = tracks.next(); slot >= 0; slot = tracks.next()) {
      const replica = bySlot[slot]!;
      replicas.tell(replica, tracks.read(replica.told));
    }
    if (entered) for (const replica of entered) replicas.offer(replica);
    if (replaced) for (const replica of replaced) replicas.lose(replica, undefined, nowTick, lastHaltTick);
    if (news) this.#applyNews(news, nowTick);
    this.age(nowTick);
  }

  /** Stops entities from coasting on through walls while their container is silent, or its packets are very late. */
  age(nowTick: number): void {
    if (!this.moving || nowTick < this.#haltTick) return;
    if (nowTick - this.heardAtTick > abandonSeconds * this.replicas.world.tickRate) return this.clear();
    if (!this.#halted) this.#retrack((replica) => haltedAt(replica.told, this.#haltTick));
    this.#halted = true;
  }

  clear(): void {
    for (const replica of this.#forget(this.tick)) this.replicas.remove(replica);
    this.synced = this.moving = false;
  }

  #enter(entered: Entered): Replica {
    const replica = new Replica(entered, this.replicas.world.kinds.get(kindOf(entered[1]))!, this.place);
    if (this.bodies.size > 0) this.bodies.delete(this.bySlot[entered[0]]!);
    this.bySlot[entered[0]] = replica;
    if (replica.kind.body && replica.kind.body.type !== 'static') this.bodies.add(replica);
    return replica;
  }

  #applyNews(news: News, nowTick: number): void {
    const replicas = this.replicas;
    for (const [slot, state, ownerState, priority, doorway, aboard] of news.changed ?? []) {
      const replica = this.bySlot[slot]!;
      replicas.changes.record(replica, Boolean(ownerState ?? priority ?? aboard) || doorway !== replica.doorway);
      if (state) replica.state = applyPatch(replica.state, state) as Fields;
      if (ownerState) replica.ownerState = applyPatch(replica.ownerState, ownerState) as Fields;
      if (priority) replica.priority = priority;
      if (aboard) replica.aboard = aboard;
      replica.doorway = doorway;
      replicas.classify(replica);
      if (state) replicas.reshape(replica);
    }
    for (const [slot, sight] of news.sights ?? []) this.bySlot[slot]!.sight = sight;
    for (const [slot, tick] of news.departed ?? []) this.bySlot[slot]!.leftAtTick = tick;
    for (const [slot, isAnchored] of news.anchors ?? []) {
      const replica = this.bySlot[slot];
      if (replica) replica.isAnchored = isAnchored;
    }
    if (news.blows) this.blows = [...this.blows.slice(-keptBlows), ...news.blows];
    for (const slot of news.blowsTaken ?? []) this.bySlot[slot]!.blowsTaken++;
    for (const [slot, event] of news.events ?? []) replicas.emit(this.bySlot[slot]!, event);
    for (const [slot, to] of news.left ?? []) {
      const replica = this.bySlot[slot];
      this.bySlot[slot] = undefined;
      this.bodies.delete(replica!);
      if (replica && to) replicas.lose(replica, to, nowTick, this.#haltTick);
      else if (replica) replicas.remove(replica);
      if (to && replica?.gone) this.transit.dropped(to, this.tick);
    }
    if (news.added) {
      const added = (this.added = new Map<string, AddedRow>(this.added));
      for (const [key, row] of news.added) {
        if (row) added.set(key, freeze(row));
        else added.delete(key);
      }
    }
    for (const [portal, party] of news.forgottenLinks ?? []) {
      const links = this.#links.get(portal);
      if (links?.delete(party) && links.size === 0) this.#links.delete(portal);
    }
    for (const link of news.links ?? []) {
      if (!this.#links.has(link.portal)) this.#links.set(link.portal, new Map());
      this.#links.get(link.portal)!.set(link.party, freeze(link));
      replicas.linkChanges++;
    }
  }

  #retrack(trackOf: (replica: Replica) => Replica['track']): void {
    this.#grids.invalidate();
    for (const replica of this.bySlot) if (replica) this.replicas.steer(replica, trackOf(replica));
  }

  #forget(tick: number): Replica[] {
    const known = this.bySlot.filter((replica) => replica !== undefined);
    if (known.length > 0) this.replicas.lapses.set(this.place.key, tick);
    this.bySlot = [];
    this.#grids.invalidate();
    this.bodies.clear();
    if (this.#links.size > 0) this.replicas.linkChanges++;
    this.#links.clear();
    return known;
  }
}
