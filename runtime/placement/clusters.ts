import type { ActorKey } from '../base/actor-key.ts';
import { sumOf } from '../base/sum.ts';
import type { Balance, Load } from './balance.ts';

/** Where a host is among NATS clusters. Both are missing where there are none. */
export interface Site {
  readonly cluster?: string;
  /** The one that holds the journals' stream. */
  readonly journals?: string;
}

type Worker = { readonly id: string; readonly site: Site };

export interface KinLoad extends Load {
  /** Itself and those that go where it goes: the parts of its instance, and their pieces or its own. */
  readonly kin: () => readonly ActorKey[];
}

// In milliseconds of work a second, for each host of a cluster. The gap between the first two keeps a move from being undone.

/** A cluster has no room above this. */
export const crowdedMs = 800;
/** A cluster takes back as much as leaves it below this. */
const welcomingMs = 600;
/** One that is this idle takes back whatever does not crowd it. */
const emptyMs = 50;
/** A spill must leave its target this much less busy than its source was. */
const minGainMs = 100;
/** For how long a cluster must have been crowded before it spills, and welcoming before anything comes back. */
const patienceMs = { spill: 5000, back: 20_000 };
/** The most containers that one round looks at, and that it gathers. */
const maxLooks = 2048;
const maxGatherings = 8;

const isAway = ({ site }: Pick<Worker, 'site'>): boolean => site.cluster !== site.journals && !!site.journals;

/** The order in which hosts stand for election. A coordinator commits all the time, so it had best be near the journals. */
export const inLine = <H extends Pick<Worker, 'site'>>(hosts: readonly H[]): H[] =>
  hosts.toSorted((a, b) => Number(isAway(a)) - Number(isAway(b)));

/** Chooses a container's NATS cluster, and leaves its host to the balance. Hosts with no cluster count as one. */
export class Clusters<L extends KinLoad> {
  #hosts = new Map<string, string[]>();
  #clusterOf = new Map<string | null | undefined, string>();
  #home = '';
  /** By cluster: since when it has been above `crowdedMs`, or below `welcomingMs`. */
  #pressures = new Map<string, { isCrowded: boolean; since: number }>();
  /** Where `#gather` goes on from in the next round. */
  #unseen: Iterator<L, undefined> | undefined;

  constructor(private readonly balance: Balance<L>) {}

  /** Sets the hosts that can take containers. */
  over(workers: readonly Worker[]): this {
    this.#clusterOf = new Map(workers.map(({ id, site }) => [id, site.cluster ?? '']));
    this.#hosts = new Map([...this.#clusterOf.values()].map((name) => [name, []]));
    for (const { id, site } of workers) this.#hosts.get(site.cluster ?? '')!.push(id);
    const near = workers.find(({ site }) => site.journals !== undefined && site.cluster === site.journals);
    // With no host near the journals, the world gathers where it has been gathering.
    if (near) this.#home = near.site.cluster!;
    else if (!this.#hosts.has(this.#home))
      this.#home = [...this.#hosts].sort(([, a], [, b]) => b.length - a.length)[0][0];
    return this;
  }

  /** With its kin or partners, or else near the journals, unless that cluster has no room and another has. */
  place(load: L, avoid?: ReadonlySet<string>): string | undefined {
    const open = [...this.#hosts.keys()].filter(
      (name) => !avoid || this.#hosts.get(name)!.some((id) => !avoid.has(id)),
    );
    if (open.length < 2) return open.length === 0 ? undefined : this.#within(open[0]).place(load, avoid);
    const others = (keys: readonly ActorKey[]): ActorKey[] => keys.filter((key) => key !== load.key);
    const company = this.#most(others(load.kin()))[0] ?? this.#most(load.partners())[0];
    const byCost = open.toSorted((a, b) => this.#mean(a) - this.#mean(b));
    const choices = [company, this.#home, ...byCost].filter((name) => open.includes(name));
    const chosen = choices.find((name) => this.#mean(name, load.cost) <= crowdedMs) ?? choices[0];
    return this.#within(chosen).place(load, avoid);
  }

  /** The moves of one round: between clusters if any are due, and otherwise up to `count` within each. */
  *moves(count: number, now: number): Generator<L> {
    const crossing = this.#hosts.size > 1 ? this.#cross(now) : [];
    if (this.#hosts.size < 2) this.#pressures.clear();
    yield* crossing;
    for (const name of crossing.length > 0 ? [] : this.#hosts.keys()) {
      for (let moves = 0, load; moves < count && (load = this.#within(name).nextMove()); moves++) yield load;
    }
  }

  #cross(now: number): L[] {
    const before = this.#pressures;
    this.#pressures = new Map();
    for (const name of this.#hosts.keys()) {
      const isCrowded = this.#mean(name) > crowdedMs;
      const pressure = before.get(name);
      if (isCrowded || this.#mean(name) < welcomingMs)
        this.#pressures.set(name, pressure?.isCrowded === isCrowded ? pressure : { isCrowded, since: now });
    }
    const settled = (isCrowded: boolean, ms: number): string[] =>
      [...this.#pressures].flatMap(([name, pressure]) =>
        pressure.isCrowded === isCrowded && now - pressure.since >= ms ? name : [],
      );
    const spilt = settled(true, patienceMs.spill).flatMap((name) => this.#spill(name));
    return spilt.length > 0 ? spilt : this.#gather(settled(false, patienceMs.back));
  }

  /** Sends away the costly family that leaves the fewest partners behind. */
  #spill(from: string): L[] {
    const others = [...this.#hosts.keys()].filter((name) => name !== from);
    const to = others.reduce((best, name) => (this.#mean(name) < this.#mean(best) ? name : best));
    const costly = this.#hosts.get(from)!.flatMap((host) => this.balance.costlyOn(host));
    costly.sort((a, b) => b.cost - a.cost);
    const limitMs = this.#mean(from) - minGainMs;
    let best: { loads: L[]; cost: number; gain: number } | undefined;
    for (const load of costly.slice(0, maxLooks)) {
      // Moving one that costs little beside the best would open a seam between clusters for nothing.
      if (best && load.cost < best.cost / 8) break;
      const loads = this.#familyOf(load).filter(({ host }) => this.#clusterOf.get(host) === from);
      const cost = costOf(loads);
      if (this.#mean(to, cost) > limitMs || !loads.every(({ movable }) => movable)) continue;
      const clusters = this.#outsiders(loads).map((key) => this.#at(key));
      const gain = clusters.filter((name) => name === to).length - clusters.filter((name) => name === from).length;
      if (!best || gain > best.gain) best = { loads, cost, gain };
    }
    return best ? this.#send(best.loads, to) : [];
  }

  /** Brings instances to their doors, and the rest home. It looks over a part of the containers in each round. */
  #gather(welcoming: readonly string[]): L[] {
    const isScattered = [...this.#clusterOf].some(([host, name]) => name !== this.#home && this.balance.hasAny(host!));
    const moved = new Set<L>();
    for (
      let looks = 0;
      isScattered && welcoming.length > 0 && looks < maxLooks && moved.size < maxGatherings;
      looks++
    ) {
      const load = (this.#unseen ??= this.balance.all()).next().value;
      if (!load) {
        this.#unseen = undefined;
        break;
      }
      const here = this.#at(load.key);
      if (here === undefined || moved.has(load) || (here === this.#home && !load.follows)) continue;
      const family = this.#familyOf(load);
      const doors = family.every(({ follows }) => follows) ? this.#most(this.#outsiders(family)) : [];
      const to = doors.length === 0 || doors.includes(this.#home) ? this.#home : doors.sort()[0];
      const loads = family.filter(({ key }) => this.#at(key) !== to);
      if (!welcoming.includes(to) || !loads.every((each) => each.movable && !moved.has(each))) continue;
      if (this.#mean(to, costOf(loads)) <= (this.#mean(to) < emptyMs ? crowdedMs : welcomingMs))
        for (const each of this.#send(loads, to)) moved.add(each);
    }
    return [...moved];
  }

  #send(loads: L[], to: string): L[] {
    for (const load of loads) this.#within(to).place(load);
    return loads;
  }

  #within(name: string): Balance<L> {
    this.balance.hosts = this.#hosts.get(name)!;
    this.balance.elsewhere = [...this.#hosts].flatMap(([other, hosts]) => (other === name ? [] : hosts));
    return this.balance;
  }

  #at(key: ActorKey): string | undefined {
    return this.#clusterOf.get(this.balance.get(key)?.host);
  }

  #mean(name: string, moreMs = 0): number {
    const hosts = this.#hosts.get(name)!;
    return hosts.reduce((sum, host) => sum + this.balance.costOn(host), moreMs) / hosts.length;
  }

  #familyOf(load: L): L[] {
    return [...new Set([load.key, ...load.kin()])].flatMap((key) => this.balance.get(key) ?? []);
  }

  #outsiders(loads: readonly L[]): ActorKey[] {
    const own = new Set(loads.map(({ key }) => key));
    return [...new Set(loads.flatMap((load) => load.partners()))].filter((key) => !own.has(key));
  }

  /** The clusters that have the most of these. */
  #most(keys: readonly ActorKey[]): string[] {
    const counts = new Map<string, number>();
    for (const name of keys.flatMap((key) => this.#at(key) ?? [])) counts.set(name, (counts.get(name) ?? 0) + 1);
    const most = Math.max(...counts.values());
    return [...counts].flatMap(([name, count]) => (count === most ? name : []));
  }
}

const costOf = (loads: readonly Load[]): number => sumOf(loads, ({ cost }) => cost);
