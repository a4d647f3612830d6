export const priorities = ['Normal', 'High', 'Low', 'Background'] as const;

/** How much an entity's motion matters to a client, relative to its distance. */
export type Priority = (typeof priorities)[number];

/** Two radii in metres, and the ticks per update in each of the three bands that they make. 0 is none. */
export interface Tiers {
  readonly nearRadius: number;
  readonly farRadius: number;
  readonly nearDivisor: number;
  readonly midDivisor: number;
  readonly farDivisor: number;
}

export interface RelevanceSettings extends Omit<Tiers, 'nearDivisor'> {
  /** Replaces a priority's row of the default table. */
  readonly tiers?: { readonly [P in Exclude<Priority, 'Normal'>]?: Tiers };
}

export function tiersOf(priority: Priority, settings: RelevanceSettings): Tiers {
  const own = priority === 'Normal' ? undefined : settings.tiers?.[priority];
  if (own) return own;
  const { nearRadius, farRadius, midDivisor: mid, farDivisor: far } = settings;
  const [nearDivisor, midDivisor, farDivisor] = {
    High: [1, 1, mid],
    Normal: [1, mid, far],
    Low: [mid, far, far],
    Background: [mid, 0, 0],
  }[priority];
  return { nearRadius, farRadius, nearDivisor, midDivisor, farDivisor };
}

export function divisorAt(tiers: Tiers, distance: number): number {
  if (distance <= tiers.nearRadius) return tiers.nearDivisor;
  return distance <= tiers.farRadius ? tiers.midDivisor : tiers.farDivisor;
}

/** Ticks per update for an entity at `distance` metres from a client, or 0 for none. Band edges are inclusive. */
export const updateDivisor = (priority: Priority, distance: number, settings: RelevanceSettings): number =>
  divisorAt(tiersOf(priority, settings), distance);
