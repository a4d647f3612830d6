let loading: Promise<typeof import('./drawn-cells.ts')> | undefined;

/** A page whose world has no endless land downloads none of this. */
export const loadLand = (): NonNullable<typeof loading> => (loading ??= import('./drawn-cells.ts'));
