import type { ActorKey } from '../base/actor-key.ts';

/** A loaded container, as placement sees it. */
export interface Load {
  readonly key: ActorKey;
  /** Null if it needs a host. */
  host: string | null;
  /** Measured milliseconds of work a second. */
  cost: number;
  /** An instance, a shard or the outside. These count only by their cost, and the rest by their number too. */
  readonly follows: boolean;
  /** Shards come and go in thousands, and mostly cost memory. They are spread by their number, apart from the rest. */
  readonly isShard?: boolean;
  /** Cells of endless land load one by one as players walk. They stay with their neighbours, even if less evenly. */
  readonly isCell?: boolean;
  readonly movable: boolean;
  /** Its neighbours, and the containers at the other ends of its portals. */
  readonly partners: () => readonly ActorKey[];
}

/** How much busier than its share a host may get so that an instance can be with its door, in ms a second. */
const togetherMs = 100;
/** While no host works this much, in ms a second, costs are mostly noise, and containers are only counted. */
export const busyMs = 80;
/** A container that works this much, in ms a second, is heavy. */
const heavyMs = 25;
/** Hosts closer than this share of the mean are balanced. */
const tolerance = 0.2;
/** Hosts whose numbers of shards differ by no more than this are balanced. */
const shardTolerance = 4;
/** A move must close the gap without nearly reversing it, or noise in the costs would move it back. */
const maxShareOfGap = 0.6;
/** The same for a heavy container, by cost alone. Its cost would have to be far out for it to be moved back. */
const heavyShareOfGap = { min: 0.1, max: 0.8 };
/** How many cells over its share a host takes, rather than part neighbouring cells. */
const spareCells = 12;
/** One search for a move gives up after looking at this many containers. */
const maxLooks = 4096;

/** The running sums of one host's containers. */
class Tally<L extends Load> {
  readonly loads = new Set<L>();
  /** Those with a measured cost. */
  readonly costly = new Set<L>();
  cost = 0;
  /** How many are not `follows`. */
  boxes = 0;
  shards = 0;

  count(load: L, sign: number): void {
    if (sign > 0) this.loads.add(load);
    else this.loads.delete(load);
    if (sign > 0 && load.cost > 0) this.costly.add(load);
    else this.costly.delete(load);
    this.cost = this.costly.size === 0 ? 0 : this.cost + sign * load.cost;
    if (!load.follows) this.boxes += sign;
    if (load.isShard) this.shards += sign;
  }
}

/**
 * Decides which host runs what. It works on a picture of the mesh, and changes only that. The picture keeps running
 * sums, so placing a container costs as much as there are hosts, however many containers there are.
 */
export class Balance<L extends Load = Load> {
  /** The hosts of other clusters, whose containers are left out of the share of `hosts`. */
  elsewhere: readonly string[] = [];
  readonly #loads = new Map<ActorKey, L>();
  readonly #tallies = new Map<string, Tally<L>>();
  readonly #emptyTally = new Tally<L>();
  #cost = 0;
  #boxes = 0;
  #baseMs = 0;
  #share = 0;
  #isBusy = false;

  /** `hosts` are those that can take containers. */
  constructor(
    public hosts: readonly string[] = [],
    loads: readonly L[] = [],
  ) {
    for (const load of loads) this.add(load);
  }

  get size(): number {
    return this.#loads.size;
  }

  get(key: ActorKey): L | undefined {
    return this.#loads.get(key);
  }

  all(): Iterator<L, undefined> {
    return this.#loads.values();
  }

  hasAny(host: string): boolean {
    return this.#tallies.has(host);
  }

  costOn(host: string): number {
    return this.#tallyOf(host).cost;
  }

  /** The host's containers that have a measured cost. */
  costlyOn(host: string): L[] {
    return [...this.#tallyOf(host).costly];
  }

  add(load: L): L {
    this.#loads.set(load.key, load);
    this.#count(load, 1);
    return load;
  }

  remove(load: L): void {
    this.#loads.delete(load.key);
    this.#count(load, -1);
  }

  change(load: L, change: Partial<Pick<L, 'host' | 'cost'>>): L {
    this.#count(load, -1);
    this.#count(Object.assign(load, change), 1);
    return load;
  }

  /** With its partners if there is room, and otherwise on the least busy host. Never on one in `avoid`. */
  place(load: L, avoid?: ReadonlySet<string>): string | undefined {
    this.#updateShare();
    const slack = load.follows ? togetherMs : -this.#weight(load) / 2;
    const cellSlack = load.isCell ? Math.max(spareCells * this.#baseMs, (tolerance * this.#share) / 2) : slack;
    // In a quiet mesh an instance adds nothing to a total, so the host with the lowest would get them all.
    const isWeightless = load.follows && !load.isShard && !this.#isBusy;
    const pulls = this.#pulls(load);
    let best: { host: string; rank: number[] } | undefined;
    for (const host of this.hosts) {
      if (avoid?.has(host)) continue;
      const tally = this.#tallyOf(host);
      const total = this.#total(host);
      const pull = load.isShard ? -tally.shards : (pulls.get(host) ?? 0);
      const hasRoom = total <= this.#share + (pull > 0 ? cellSlack : slack);
      const rank = [hasRoom ? -pull : Infinity, isWeightless && hasRoom ? 0 : total, tally.loads.size];
      const differs = best ? rank.findIndex((value, index) => value !== best!.rank[index]) : 0;
      if (!best || rank[differs] < best.rank[differs]) best = { host, rank };
    }
    return best && this.change(load, { host: best.host }).host!;
  }

  /** The next move from the busiest host to the least busy, if one is worth making. */
  nextMove(): L | undefined {
    this.#updateShare();
    return this.#moveHeavy() ?? this.#moveLight() ?? this.#moveShard();
  }

  #updateShare(): void {
    const others = this.elsewhere.map((host) => this.#tallyOf(host));
    const cost = others.reduce((rest, tally) => rest - tally.cost, this.#cost);
    const boxes = others.reduce((rest, tally) => rest - tally.boxes, this.#boxes);
    // Each container counts for something, so that a quiet world is spread evenly and a noisy cost moves nothing.
    this.#baseMs = Math.min(10, (200 * this.hosts.length) / boxes);
    this.#isBusy = this.hosts.some((host) => this.#tallyOf(host).cost >= busyMs);
    this.#share = ((this.#isBusy ? cost : 0) + boxes * this.#baseMs) / this.hosts.length;
  }

  /** Each host with its figure, the lowest first. */
  #ranked(figure: (host: string) => number): [string, number][] {
    return this.hosts.map((host): [string, number] => [host, figure(host)]).sort((a, b) => a[1] - b[1]);
  }

  /** Gives a host that has joined its share of the shards that stay in use. It never undoes a move made for cost. */
  #moveShard(): L | undefined {
    const hosts = this.#ranked((host) => this.#tallyOf(host).shards);
    const [[emptiest, fewest], [fullest, most]] = [hosts[0], hosts.at(-1)!];
    if (most - fewest <= Math.max(shardTolerance, tolerance * most)) return undefined;
    if (this.#isBusy && this.#tallyOf(emptiest).cost > this.#tallyOf(fullest).cost) return undefined;
    for (const load of this.#tallyOf(fullest).loads)
      if (load.isShard && load.movable && !this.#isHeavy(load)) return this.change(load, { host: emptiest });
    return undefined;
  }

  /** Heavy containers are spread first and by their cost, or light ones would fill the gap that they need. */
  #moveHeavy(): L | undefined {
    const hosts = this.#ranked((host) => this.#tallyOf(host).cost);
    const [idlest, least] = hosts[0];
    for (const [busy, total] of hosts.slice(1).reverse()) {
      const gap = total - least;
      if (gap <= Math.max(togetherMs, 2 * tolerance * total)) return undefined;
      const missOf = ({ cost }: L): number => Math.abs(cost - gap / 2);
      const fitting = this.costlyOn(busy)
        .filter((load) => this.#isHeavy(load) && load.movable)
        .filter(({ cost }) => cost >= gap * heavyShareOfGap.min && cost <= gap * heavyShareOfGap.max)
        .sort((a, b) => missOf(a) - missOf(b));
      // Each host replicates the neighbours that it lacks, so among those that fit about as well, a border one goes.
      const [best] = fitting
        .filter((load) => missOf(load) <= missOf(fitting[0]) + tolerance * gap)
        .map((load) => ({ load, gain: this.#gain(load, busy, idlest) }))
        .sort((a, b) => b.gain - a.gain);
      if (best) return this.change(best.load, { host: idlest });
    }
    return undefined;
  }

  /** Evens out the rest, keeping neighbours together. It never puts a heavy container where the work already is. */
  #moveLight(): L | undefined {
    const hosts = this.#ranked((host) => this.#total(host));
    const [idlest, least] = hosts[0];
    let looks = 0;
    for (const [busy, total] of hosts.slice(1).reverse()) {
      const gap = total - least;
      if (gap <= tolerance * this.#share || looks >= maxLooks) return undefined;
      const costGap = this.#tallyOf(busy).cost - this.#tallyOf(idlest).cost;
      let best: { load: L; gain: number } | undefined;
      for (const load of this.#tallyOf(busy).loads) {
        if (looks++ >= maxLooks && best) break;
        const weight = this.#weight(load);
        const minGap = load.follows ? togetherMs : load.isCell ? 2 * spareCells * this.#baseMs : 0;
        if (gap <= minGap || weight > gap * maxShareOfGap || weight < gap / 500) continue;
        if ((this.#isHeavy(load) && load.cost > costGap) || !load.movable) continue;
        const gain = this.#gain(load, busy, idlest);
        if (!best || (gain - best.gain || load.cost - best.load.cost) > 0) best = { load, gain };
      }
      if (best) return this.change(best.load, { host: idlest });
    }
    return undefined;
  }

  #count(load: L, sign: number): void {
    this.#cost += sign * load.cost;
    if (!load.follows) this.#boxes += sign;
    if (load.host === null) return;
    const tally = this.#tallies.get(load.host) ?? new Tally<L>();
    tally.count(load, sign);
    if (tally.loads.size > 0) this.#tallies.set(load.host, tally);
    else this.#tallies.delete(load.host);
  }

  #tallyOf(host: string): Tally<L> {
    return this.#tallies.get(host) ?? this.#emptyTally;
  }

  #total(host: string): number {
    const { cost, boxes } = this.#tallyOf(host);
    return (this.#isBusy ? cost : 0) + boxes * this.#baseMs;
  }

  #isHeavy({ cost }: L): boolean {
    return this.#isBusy && cost >= heavyMs;
  }

  #weight(load: L): number {
    return (this.#isBusy ? load.cost : 0) + (load.follows ? 0 : this.#baseMs);
  }

  /** How many more of its partners it would be with, if it moved. */
  #gain(load: L, from: string, to: string): number {
    const pulls = this.#pulls(load);
    return (pulls.get(to) ?? 0) - (pulls.get(from) ?? 0);
  }

  /** How many of its partners each host has. */
  #pulls(load: L): Map<string | null | undefined, number> {
    const pulls = new Map<string | null | undefined, number>();
    for (const key of this.hosts.length > 1 ? load.partners() : []) {
      const host = this.#loads.get(key)?.host;
      pulls.set(host, (pulls.get(host) ?? 0) + 1);
    }
    return pulls;
  }
}
