import type { Vec3 } from '../../runtime/math/vector.ts';

// What `seamline dev` offers the page that it serves. A request is a POST to the path, then the action's name, with its
// arguments in the query. The reply is JSON: `{ value }` or `{ error: { code, message } }`.

export const devPath = '/__seamline/';

/** The name of the `meta` element that `seamline dev` adds to a page. */
export const devMarker = 'seamline-dev';

/** A container, or a piece of one. Its box is in the scope's frame. */
export interface MeshRegion {
  readonly id: string;
  /** Null while it waits for a host. */
  readonly host: string | null;
  readonly center: Vec3;
  readonly size: Vec3;
}

export interface MeshView {
  /** By name. One that was killed is listed as down until it is back. */
  readonly hosts: readonly { readonly name: string; readonly isUp: boolean }[];
  /** Those that are loaded in the pawn's scope, largest first. A later one is cut out of any that it lies in. */
  readonly regions: readonly MeshRegion[];
  /** The host that simulates the pawn. Null while none does. */
  readonly host: string | null;
  /** How many bots have come. Null while there is no crowd. */
  readonly crowd: number | null;
}
