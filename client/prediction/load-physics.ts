import type { StaticColliders } from './static-colliders.ts';

let loading: Promise<typeof StaticColliders> | undefined;

/** A page whose pawn is not a character downloads none of this. */
export function loadPhysics(): Promise<typeof StaticColliders> {
  loading ??= import('./static-colliders.ts').then(async (module) => {
    await module.loadRapier();
    return module.StaticColliders;
  });
  return loading;
}
