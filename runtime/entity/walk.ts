import type { Vec3 } from '../math/vector.ts';

/** A rectangle of navigation tiles: its first and last along x and z. */
export type Area = readonly [west: number, north: number, east: number, south: number];

export interface Route {
  /** The goal that it was planned for. A walker keeps to it until the route to a newer goal is ready. */
  readonly to: Vec3;
  /** The last point that the walker passed, and those still to come, in the scope's frame. */
  readonly points: readonly Vec3[];
  /** What its last point is: the goal, the nearest that it can get, or only as far as was kept. */
  readonly end: 'goal' | 'nearest' | 'cut';
  /** It holds while the static bodies in this area, counted from this origin, have this stamp. */
  readonly basis?: { readonly area: Area; readonly origin: Vec3; readonly stamp: number };
}

/** A walk that is under way. Its route goes with it, so it does not pause on a host that has no tiles yet. */
export interface Walk {
  readonly scopeKey: string;
  readonly to: Vec3;
  readonly speed: number;
  readonly route?: Route;
}
