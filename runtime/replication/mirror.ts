import { kindOf } from '../entity/id.ts';
import type { Links, PortalLink } from '../portal/link.ts';
import type { Place } from '../space/place.ts';
import { applyPatch } from '../state/patch.ts';
import { type Fields, freeze } from '../state/value.ts';
import type { Entered, News, Packet, PacketHeader } from './packet.ts';
import type { Scene } from './scene.ts';
import { Sighting } from './sighting.ts';
import { coastSeconds, haltedAt } from './track.ts';

/** A container that stays silent in mid-motion for this long is not coming back soon, and its entities vanish. */
const abandonSeconds = 15;

const noLinks: Links = new Map();

/** A host's copy of one container, rebuilt from its stream. */
export class Mirror {
  readonly place: Place;
  /** By the slot that the stream uses. */
  sightings: (Sighting | undefined)[] = [];
  /** Those of them that have bodies. */
  readonly bodies = new Set<Sighting>();
  /** It has a snapshot and every packet since, and the container has not closed. */
  synced = false;
  refusing = false;
  moving = false;
  preparing: News['preparing'];
  /** Of the last packet, by the container's count. */
  tick = 0;
  generation = 0;
  /** By this host's count. */
  heardAtTick = 0;
  readonly #scene: Scene;
  readonly #links = new Map<string, Map<string, PortalLink>>();
  #number = 0;
  #halted = false;

  constructor(place: Place, scene: Scene) {
    this.place = place;
    this.#scene = scene;
  }

  linksOf(portal: string): Links {
    return this.#links.get(portal) ?? noLinks;
  }

  /** Whether the packet is worth decoding. One that reveals a gap leaves the mirror in need of a snapshot. */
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
    const replaced = header.type === 'snapshot' ? this.#forget() : undefined;
    this.synced = header.type !== 'closed';
    this.#number = header.number;
    this.tick = header.tick;
    this.heardAtTick = nowTick;
    this.moving = header.moving;
    this.refusing = header.refusing;
    if (this.#halted) this.#retrack((sighting) => sighting.told);
    this.#halted = false;

    const scene = this.#scene;
    const { sightings } = this;
    const entered = news?.entered?.map((each) => this.#enter(each));
    for (let slot = tracks.next(); slot >= 0; slot = tracks.next()) {
      const sighting = sightings[slot]!;
      scene.tell(sighting, tracks.read(sighting.told));
    }
    if (entered) for (const sighting of entered) scene.offer(sighting);
    if (replaced) for (const sighting of replaced) scene.lose(sighting, undefined, nowTick);
    if (news) this.#applyNews(news, nowTick);
  }

  /** Stops entities from coasting on through walls while their container is silent. */
  age(nowTick: number): void {
    const silentSeconds = (nowTick - this.heardAtTick) / this.#scene.world.tickRate;
    if (!this.moving || silentSeconds <= coastSeconds) return;
    if (silentSeconds > abandonSeconds) return this.clear();
    if (!this.#halted) this.#retrack((sighting) => haltedAt(sighting.told, nowTick));
    this.#halted = true;
  }

  clear(): void {
    for (const sighting of this.#forget()) this.#scene.remove(sighting);
    this.synced = this.moving = false;
  }

  #enter(entered: Entered): Sighting {
    const sighting = new Sighting(entered, this.#scene.world.kinds.get(kindOf(entered[1]))!, this.place);
    if (this.bodies.size > 0) this.bodies.delete(this.sightings[entered[0]]!);
    this.sightings[entered[0]] = sighting;
    if (sighting.kind.body) this.bodies.add(sighting);
    return sighting;
  }

  #applyNews(news: News, nowTick: number): void {
    const scene = this.#scene;
    for (const [slot, state, ownerState, priority, doorway] of news.changed ?? []) {
      const sighting = this.sightings[slot]!;
      scene.changes.note(sighting, true);
      if (state) sighting.state = applyPatch(sighting.state, state) as Fields;
      if (ownerState) sighting.ownerState = applyPatch(sighting.ownerState, ownerState) as Fields;
      if (priority) sighting.priority = priority;
      sighting.doorway = doorway;
      scene.classify(sighting);
    }
    for (const [slot, tick] of news.departed ?? []) this.sightings[slot]!.leftAtTick = tick;
    for (const [slot, event] of news.events ?? []) scene.emit(this.sightings[slot]!, event);
    for (const [slot, to] of news.left ?? []) {
      const sighting = this.sightings[slot];
      this.sightings[slot] = undefined;
      this.bodies.delete(sighting!);
      if (sighting && to) scene.lose(sighting, to, nowTick);
      else if (sighting) scene.remove(sighting);
    }
    for (const [portal, party] of news.forgottenLinks ?? []) this.#links.get(portal)?.delete(party);
    for (const link of news.links ?? []) {
      if (!this.#links.has(link.portal)) this.#links.set(link.portal, new Map());
      this.#links.get(link.portal)!.set(link.party, freeze(link));
      scene.linkChanges++;
    }
  }

  #retrack(trackOf: (sighting: Sighting) => Sighting['track']): void {
    for (const sighting of this.sightings) if (sighting) this.#scene.steer(sighting, trackOf(sighting));
  }

  #forget(): Sighting[] {
    const known = this.sightings.filter((sighting) => sighting !== undefined);
    this.sightings = [];
    this.bodies.clear();
    if (this.#links.size > 0) this.#scene.linkChanges++;
    this.#links.clear();
    return known;
  }
}
