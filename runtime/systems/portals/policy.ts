import { messageOf } from '../../base/error.ts';
import type { Setting } from '../../simulation/parts.ts';
import { refuseAsync } from '../../simulation/transactions.ts';
import type { Portal } from '../../topology/face.ts';

type Policy = 'partyOf' | 'canEnter' | 'canLeave' | 'canObserve' | 'resolveCompanions';

/** Asks one of a portal's policies, or else gives `fallback`. One that throws has said no: false. */
export function consult(
  deps: Pick<Setting, 'game' | 'ports'>,
  portal: Portal,
  policy: Policy,
  fallback: unknown,
  ...details: [unknown, ...unknown[]]
): unknown {
  const hook = deps.game.portals.get(portal.id)?.[policy];
  if (!hook) return fallback;
  try {
    const answer = hook(...details);
    refuseAsync(answer, policy);
    return answer;
  } catch (error) {
    const message = `${policy} failed, which counts as no: ${messageOf(error)}`;
    deps.ports.report({ level: 'error', address: portal.address, message, cause: error });
    return false;
  }
}
