import { type ActorKey, isSessionKey } from '../base/actor-key.ts';
import type { Arrival } from '../entity/entity.ts';
import type { EntityRecord } from '../entity/record.ts';
import type { Answers } from '../messaging/answers.ts';
import type { LoanAnswer } from '../messaging/loan.ts';
import type { DirectoryMail, Disowned, EntityMail } from '../messaging/message.ts';
import { homeOf } from '../schema/entity-id.ts';
import type { Location } from '../schema/location.ts';
import type { WorldModel } from '../schema/model.ts';
import type { PortalRequest } from '../schema/portal-link.ts';
import type { Returned } from '../schema/protocol.ts';
import type { ExitRow } from '../topology/added-portals.ts';
import type { MeshOrder } from '../topology/orders.ts';

export interface Handover {
  readonly type: 'handover';
  /** The last tick that the entities were simulated for. */
  readonly tick: number;
  /** The leader comes first. Poses are local to the destination, and timers hold the time remaining. */
  readonly entities: readonly EntityRecord[];
  readonly arrival?: Arrival;
  readonly login?: true;
  /** Within an instance: the life of it that they are from. */
  readonly life?: number;
  /** For those of them whose homes have left them to an heir. */
  readonly disowned?: readonly Disowned[];
  /** On a logout: where the pawn was, and in which life of its scope. */
  readonly logout?: { readonly location: Location; readonly life: number };
}

export type Envelope =
  | EntityMail
  | LoanAnswer
  | Handover
  | DirectoryMail
  | MeshOrder
  | { readonly type: 'portal'; readonly portal: string; readonly order: PortalRequest }
  /** To the container at an added portal's far face. With no row, the face has gone. */
  | { readonly type: 'exit'; readonly key: string; readonly row?: ExitRow }
  /** A container whose body is coming at one of the receiver's asks to be watched. */
  | { readonly type: 'knock' }
  /** A shard asks its former shard for its entities, and is given them as they were stored. */
  | { readonly type: 'inherit'; readonly heir: ActorKey }
  | { readonly type: 'bequest'; readonly entities: readonly EntityRecord[]; readonly answers: Answers }
  /** From a piece to its whole, which keeps them all. */
  | { readonly type: 'deadLetter'; readonly returned: Returned; readonly from: string | undefined }
  | { readonly type: 'kick'; readonly reason: string };

/** For a handover, the tick at which it took entities over a seam, on one side of which queries must find them. */
export const seamTickOf = (envelope: Envelope): number | undefined =>
  envelope.type === 'handover' && !envelope.arrival && !envelope.logout && !envelope.login ? envelope.tick : undefined;

/** Whether it carries a pawn's state. */
export function holdsPawn(world: WorldModel, envelope: Envelope): boolean {
  if (envelope.type === 'handover') return envelope.entities.some(({ player }) => player);
  const lent = envelope.type === 'lent' ? envelope.id : envelope.type === 'return' && envelope.lent && envelope.to;
  return typeof lent === 'string' && isSessionKey(homeOf(world, lent));
}
