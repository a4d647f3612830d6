import type { Vec3 } from '../math/vector.ts';

export interface Spot {
  readonly scopeKey: string;
  /** In that scope's frame. */
  readonly position: Vec3;
}

/** What server code has let a pawn's client see, besides what is around the pawn. Replaced whole on each change. */
export interface Sight {
  readonly watching?: readonly string[];
  /** The entity or the spot that the client sees from, in place of its pawn. */
  readonly viewpoint?: string | Spot;
}

/** The entities that the client holds wherever they are. */
export const idsIn = ({ watching = [], viewpoint }: Sight): readonly string[] =>
  typeof viewpoint === 'string' ? [...watching, viewpoint] : watching;

/** Leaves out what is empty, since a pawn's traits are in each of its commits. */
export function sightOf(watching: readonly string[] = [], viewpoint?: string | Spot): Sight | undefined {
  if (watching.length === 0 && !viewpoint) return undefined;
  return { ...(watching.length > 0 && { watching: Object.freeze(watching) }), ...(viewpoint && { viewpoint }) };
}

/** For entities that have despawned. Gives the same sight if it names none of them. */
export function without(sight: Sight | undefined, gone: readonly string[]): Sight | undefined {
  if (!sight || !idsIn(sight).some((id) => gone.includes(id))) return sight;
  const { watching, viewpoint } = sight;
  return sightOf(
    watching?.filter((id) => !gone.includes(id)),
    gone.includes(viewpoint as string) ? undefined : viewpoint,
  );
}
