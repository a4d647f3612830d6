import { quote, SeamlineError } from '../../base/error.ts';
import { limits } from '../../base/limits.ts';
import { checkList, checkName, seal } from '../../base/value.ts';
import { checkFixedFarSide, farSidesOf } from '../../schema/check-containers.ts';
import { checkId } from '../../schema/entity-id.ts';
import type { WorldModel } from '../../schema/model.ts';
import { isLive, type PortalLink, type PortalOrder } from '../../schema/portal-link.ts';

type PawnAction = Extract<PortalOrder, { pawn: string }>['action'];

function checkPawn(world: WorldModel, id: unknown): string {
  if (checkId(world, id, 'A member or observer') === world.pawn) return id as string;
  throw new SeamlineError('BadValue', `Members and observers are players' pawns, and ${quote(id)} is not one.`);
}

export const openOrder = (world: WorldModel, party: unknown, members: unknown = []): PortalOrder => ({
  action: 'open',
  party: checkName(party, 'party'),
  members: checkList(members, 'members', limits.membersPerLink).map((id) => checkPawn(world, id)),
});

export const closeOrder = (party: unknown): PortalOrder => ({ action: 'close', party: checkName(party, 'party') });

export const pawnOrder = (world: WorldModel, action: PawnAction, party: unknown, pawn: unknown): PortalOrder => ({
  action,
  party: checkName(party, 'party'),
  pawn: checkPawn(world, pawn),
});

export function farSideOrder(world: WorldModel, far: unknown): PortalOrder {
  const checked = checkFixedFarSide(far, 'far', farSidesOf(world));
  return { action: 'setFixedFarSide', far: seal(checked, 'far') };
}

/** Whether the order would do anything to a link in this condition. */
export function hasEffect(order: PortalOrder, link: PortalLink | undefined): boolean {
  if (order.action === 'open' || order.action === 'setFixedFarSide') return true;
  if (!isLive(link)) return false;
  if (order.action === 'close') return true;
  const list = order.action.endsWith('Member') ? link.members : link.observers;
  return list.includes(order.pawn) === order.action.startsWith('remove');
}
