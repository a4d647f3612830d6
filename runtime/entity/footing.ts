/** What a character carries from tick to tick besides its pose and the velocity that it wants. */
export interface Footing {
  /** Upwards, from jumping and gravity. */
  readonly rise: number;
  readonly grounded: boolean;
}

export const airborne: Footing = { rise: 0, grounded: false };
export const standing: Footing = { rise: 0, grounded: true };
