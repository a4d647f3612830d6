import type { Grounds } from './grounds.ts';

let loading: Promise<typeof Grounds> | undefined;

/** A page whose pawn is not a character downloads none of this. */
export function loadPhysics(): Promise<typeof Grounds> {
  loading ??= import('./grounds.ts').then(async (module) => {
    await module.loadRapier();
    return module.Grounds;
  });
  return loading;
}
