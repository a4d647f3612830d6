import type { ActorKey } from '../base/actor-key.ts';
import type { PortalModel } from '../schema/model.ts';
import type { FarSide } from '../schema/portal-link.ts';

/** Tells hosts where a portal's ways back are in one far scope. It is overwritten, and goes only with an instance. */
export interface DoorRow {
  readonly container: ActorKey;
  readonly portal: string;
  readonly far: FarSide;
  /** The faces that stand in the scope, if that is not just `far`. There may be none. */
  readonly faces?: readonly FarSide[];
  /** `far` is what `setFixedFarSide` last gave the portal. */
  readonly isSet?: true;
  /** For a portal that was added at run time, which a host may not know of otherwise. */
  readonly spec?: PortalModel;
}

export const facesOf = ({ far, faces }: DoorRow): readonly FarSide[] => faces ?? [far];

export const doorKey = ({ container, portal, far }: DoorRow): string =>
  JSON.stringify([container, portal, far.scopeKey]);
