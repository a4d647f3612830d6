import { sumOf } from '../base/sum.ts';
import type { HostStatus, Role } from '../schema/status.ts';

export interface Pacing {
  /** The share of a core that it takes to run every tick, which is above 1 for a host that cannot. */
  readonly load: number;
  /** The share of its ticks that an overloaded host runs. Exactly 1 for any other. */
  readonly speed: number;
  /** Its figures do not count yet. */
  readonly isStarting: boolean;
}

/** What a host's heartbeats say of its room. */
export interface Usage extends Pacing {
  readonly queued: number;
  readonly maxClients: number;
}

/** What the coordinator's heartbeats say of the mesh's. */
export interface Room {
  /** Hosts are overloaded, and the others cannot relieve them. */
  readonly isFull: boolean;
  /** The mean of the workers or of the gateways, whichever is higher. No host counts for more than 1. */
  readonly load: number;
  /** By id, those of the hosts that are overloaded. */
  readonly speeds: Readonly<Record<string, number>>;
  /** How many more clients the gateways may take, after those in their queues. */
  readonly freeSeats: number;
  readonly wantedHosts: number;
}

type Host = Pick<HostStatus, 'roles' | 'state' | 'clients'> & { readonly id: string; readonly usage: Usage };

/** With a host overloaded, the mesh is full from this load. It has room again below the second. */
export const fullLoad = 0.85;
const roomyLoad = 0.8;
/** What the hosts would be at, if there were as many as are wanted: of a core, and of `maxClients`. */
const target = { load: 0.6, seats: 0.9 };
/** For how long more hosts, or fewer, must have been wanted before the number changes. */
const settleMs = { up: 10_000, down: 300_000 };

/** Whether the mesh has room. The coordinator judges it, and goes on from what it last heard of the one before. */
export class Capacity {
  room: Room = { isFull: false, load: 0, speeds: {}, freeSeats: 0, wantedHosts: 0 };
  /** While the need differs from what is wanted: which way, since when, and the nearest that it has come. */
  #trend: { sign: number; since: number; nearest: number } | undefined;

  hear(room: Room): void {
    this.room = room;
    this.#trend = undefined;
  }

  review(alive: readonly Host[], now: number): void {
    const serving = alive.filter(({ state }) => state === 'Serving');
    const measured = serving.filter(({ usage }) => !usage.isStarting);
    const groups = (['worker', 'gateway'] satisfies Role[]).map((role) => {
      const hosts = measured.filter(({ roles }) => roles.includes(role));
      const load = sumOf(hosts, ({ usage }) => Math.min(1, usage.load)) / Math.max(1, hosts.length);
      return { load, isSlow: hosts.some(({ usage }) => usage.speed < 1) };
    });
    const load = Math.max(...groups.map((group) => group.load));
    const staysFull = this.room.isFull && (measured.length === 0 || load >= roomyLoad);
    const gateways = serving.filter(({ roles }) => roles.includes('gateway'));
    this.room = {
      isFull: staysFull || groups.some((group) => group.isSlow && group.load >= fullLoad),
      load: measured.length > 0 ? Math.round(load * 100) / 100 : this.room.load,
      speeds: Object.fromEntries(alive.flatMap(({ id, usage }) => (usage.speed < 1 ? [[id, usage.speed]] : []))),
      freeSeats: sumOf(gateways, ({ clients, usage }) => Math.max(0, usage.maxClients - clients - usage.queued)),
      wantedHosts: this.#wanted(measured, gateways, serving.length, now),
    };
  }

  #wanted(measured: readonly Host[], gateways: readonly Host[], serving: number, now: number): number {
    const { wantedHosts } = this.room;
    // A mesh that is starting is content with the hosts that it has been given.
    if (measured.length === 0) return Math.max(wantedHosts, serving);
    const byLoad = sumOf(measured, ({ usage }) => usage.load) / target.load;
    const bySeats = sumOf(gateways, ({ clients, usage }) => (clients + usage.queued) / usage.maxClients) / target.seats;
    const need = Math.max(1, Math.ceil(byLoad), Math.ceil(bySeats));
    const sign = Math.sign(need - wantedHosts);
    const trend = this.#trend?.sign === sign ? this.#trend : (this.#trend = { sign, since: now, nearest: need });
    trend.nearest = sign > 0 ? Math.min(trend.nearest, need) : Math.max(trend.nearest, need);
    if (now - trend.since < (sign > 0 ? settleMs.up : settleMs.down)) return wantedHosts;
    this.#trend = undefined;
    return trend.nearest;
  }
}
