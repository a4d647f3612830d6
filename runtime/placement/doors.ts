import type { ActorKey } from '../mail/actor-key.ts';
import type { FarSide } from '../portal/link.ts';

/** Tells the containers of a far scope where the way back is. */
export interface DoorRow {
  readonly container: ActorKey;
  readonly portal: string;
  readonly far: FarSide;
}

export const doorKey = ({ container, portal, far }: DoorRow): string =>
  JSON.stringify([container, portal, far.scopeKey]);
