import type { ActorKey } from '../base/actor-key.ts';

/** A loaded container, as placement sees it. */
export interface Load {
  readonly key: ActorKey;
  /** Null if it needs a host. */
  host: string | null;
  /** Measured milliseconds of work a second. */
  readonly cost: number;
  /** An instance, a shard or the outside, which counts only by its cost when the boxes are spread. */
  readonly follows: boolean;
  /** Shards come and go in thousands, and mostly cost memory. They are spread by their number, apart from the rest. */
  readonly isShard?: boolean;
  movable: boolean;
  /** Its neighbours, and the containers at the other ends of its portals. */
  readonly partners: () => readonly ActorKey[];
}

/** How much busier than its share a host may get so that an instance can be with its door, in ms a second. */
const togetherMs = 100;
/** While no host works this much, in ms a second, costs are mostly noise, and containers are only counted. */
const busyMs = 80;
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

/** Decides which host runs what. It works on a picture of the mesh, and changes only that. */
export class Balance {
  readonly #loads: ReadonlyMap<ActorKey, Load>;
  readonly #totals: Map<string, number>;
  /** The measured part of each total. */
  readonly #costs: Map<string, number>;
  readonly #shards: Map<string, number>;
  readonly #baseMs: number;
  readonly #share: number;
  readonly #isBusy: boolean;

  /** `hosts` are those that can take containers. */
  constructor(hosts: readonly string[], loads: readonly Load[]) {
    this.#loads = new Map(loads.map((load) => [load.key, load]));
    // Each container counts for something, so that a quiet world is spread evenly and a noisy cost moves nothing.
    this.#baseMs = Math.min(10, (200 * hosts.length) / loads.filter((load) => !load.follows).length);
    const busiest = Math.max(
      ...hosts.map((host) => loads.reduce((sum, load) => sum + (load.host === host ? load.cost : 0), 0)),
    );
    this.#isBusy = busiest >= busyMs;
    this.#totals = new Map(hosts.map((host) => [host, 0]));
    this.#costs = new Map(this.#totals);
    this.#shards = new Map(this.#totals);
    for (const load of loads) this.#count(load, 1);
    this.#share = loads.reduce((sum, load) => sum + this.#weight(load), 0) / hosts.length;
  }

  /** With its partners if there is room, and otherwise on the least busy host. Never on one in `avoid`. */
  place(load: Load, avoid?: ReadonlySet<string>): string | undefined {
    const all = [...this.#totals].sort((a, b) => a[1] - b[1]);
    const hosts = all.filter(([host]) => !avoid?.has(host));
    if (hosts.length === 0) return undefined;
    const room = this.#share + (load.follows ? togetherMs : -this.#weight(load) / 2);
    const pullOf = (host: string): number => (load.isShard ? -this.#shards.get(host)! : this.#pull(load, host));
    const roomy = hosts.filter(([, total]) => total <= room).map(([host]) => ({ host, pull: pullOf(host) }));
    return this.#move(load, roomy.sort((a, b) => b.pull - a.pull)[0]?.host ?? hosts[0][0]).host!;
  }

  /** The next move from the busiest host to the least busy, if one is worth making. */
  nextMove(): Load | undefined {
    return this.#moveHeavy() ?? this.#moveLight() ?? this.#moveShard();
  }

  /** Gives a host that has joined its share of the shards that stay in use. It never undoes a move made for cost. */
  #moveShard(): Load | undefined {
    const hosts = [...this.#shards].sort((a, b) => a[1] - b[1]);
    const [[emptiest, fewest], [fullest, most]] = [hosts[0], hosts.at(-1)!];
    if (most - fewest <= Math.max(shardTolerance, tolerance * most)) return undefined;
    if (this.#isBusy && this.#costs.get(emptiest)! > this.#costs.get(fullest)!) return undefined;
    for (const load of this.#loads.values())
      if (load.isShard && load.host === fullest && load.movable && !this.#isHeavy(load))
        return this.#move(load, emptiest);
    return undefined;
  }

  /** Heavy containers are spread first and by cost alone, or light ones would fill the gap that they need. */
  #moveHeavy(): Load | undefined {
    const hosts = [...this.#costs].sort((a, b) => a[1] - b[1]);
    const [idlest, least] = hosts[0];
    for (const [busy, total] of hosts.slice(1).reverse()) {
      const gap = total - least;
      if (gap <= Math.max(togetherMs, 2 * tolerance * total)) return undefined;
      const [best] = [...this.#loads.values()]
        .filter((load) => load.host === busy && load.movable && this.#isHeavy(load))
        .filter(({ cost }) => cost >= gap * heavyShareOfGap.min && cost <= gap * heavyShareOfGap.max)
        .sort((a, b) => Math.abs(a.cost - gap / 2) - Math.abs(b.cost - gap / 2));
      if (best) return this.#move(best, idlest);
    }
    return undefined;
  }

  /** Evens out the rest, keeping neighbours together. It never puts a heavy container where the work already is. */
  #moveLight(): Load | undefined {
    const hosts = [...this.#totals].sort((a, b) => a[1] - b[1]);
    const [idlest, least] = hosts[0];
    for (const [busy, total] of hosts.slice(1).reverse()) {
      const gap = total - least;
      if (gap <= tolerance * this.#share) return undefined;
      const costGap = this.#costs.get(busy)! - this.#costs.get(idlest)!;
      const candidates = [...this.#loads.values()]
        .filter((load) => load.host === busy && load.movable && (!load.follows || gap > togetherMs))
        .filter((load) => this.#weight(load) <= gap * maxShareOfGap && this.#weight(load) >= gap / 500)
        .filter((load) => !this.#isHeavy(load) || load.cost <= costGap)
        .map((load) => ({ load, gain: this.#pull(load, idlest) - this.#pull(load, busy) }));
      const best = candidates.sort((a, b) => b.gain - a.gain || b.load.cost - a.load.cost)[0];
      if (best) return this.#move(best.load, idlest);
    }
    return undefined;
  }

  #move(load: Load, host: string): Load {
    this.#count(load, -1);
    load.host = host;
    this.#count(load, 1);
    return load;
  }

  #count(load: Load, sign: number): void {
    const total = load.host === null ? undefined : this.#totals.get(load.host);
    if (total === undefined) return;
    this.#totals.set(load.host!, total + sign * this.#weight(load));
    this.#costs.set(load.host!, this.#costs.get(load.host!)! + sign * load.cost);
    if (load.isShard) this.#shards.set(load.host!, this.#shards.get(load.host!)! + sign);
  }

  #isHeavy({ cost }: Load): boolean {
    return this.#isBusy && cost >= heavyMs;
  }

  #weight(load: Load): number {
    return (this.#isBusy ? load.cost : 0) + (load.follows ? 0 : this.#baseMs);
  }

  #pull(load: Load, host: string): number {
    return load.partners().filter((key) => this.#loads.get(key)?.host === host).length;
  }
}
