import { messageOf } from '../../base/error.ts';
import { portalHooksOf } from '../../schema/runtime-portals.ts';
import type { Uses } from '../../simulation/parts.ts';
import { refuseAsync } from '../../simulation/transactions.ts';
import type { Portal } from '../../topology/face.ts';

type Policy = 'partyOf' | 'canEnter' | 'canLeave' | 'canObserve' | 'resolveCompanions';

/**
 * Asks one of a portal's policies, or else gives `fallback`. One that throws has said no: false. So has one that has to
 * wait, but that leaves `waits.missing` set, for a caller that can ask again.
 */
export function consult(
  deps: Pick<Uses<'waits'>, 'game' | 'ports' | 'waits'>,
  portal: Portal,
  policy: Policy,
  fallback: unknown,
  ...details: [unknown, ...unknown[]]
): unknown {
  const hook = portalHooksOf(deps.game, portal.id)?.[policy];
  if (!hook) return fallback;
  const { waits } = deps;
  const { isInterruptible, missing } = waits;
  try {
    waits.isInterruptible = true;
    waits.missing = undefined;
    const answer = hook(...details);
    refuseAsync(answer, policy);
    return waits.missing === undefined && answer;
  } catch (error) {
    if (waits.missing !== undefined) return false;
    const message = `${policy} failed, which counts as no: ${messageOf(error)}`;
    deps.ports.report({ level: 'error', address: portal.address, message, cause: error });
    return false;
  } finally {
    waits.isInterruptible = isInterruptible;
    waits.missing ??= missing;
  }
}
