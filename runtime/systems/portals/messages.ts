import { portalId } from '../../base/ids.ts';
import { checkFields, checkName } from '../../base/value.ts';
import { isLive, type PortalLink } from '../../schema/portal-link.ts';
import type { LinkDescription, PortalDescription } from '../../schema/protocol.ts';
import type { Portal } from '../../topology/face.ts';
import type { HandleDeps } from './handle.ts';
import { closeOrder, farSideOrder, openOrder, pawnOrder } from './orders.ts';
import { blockersOf } from './readiness.ts';

const describeLink = (party: string, link: PortalLink | undefined, occupants: readonly string[]): LinkDescription => ({
  party,
  state: link?.state ?? 'Closed',
  wait: link?.wait ?? null,
  progress: link?.progress ?? 0,
  error: link?.error ?? null,
  scopeKey: link?.far.scopeKey ?? null,
  members: link?.members ?? [],
  warming: link?.members.filter((member) => link.warm[member] === undefined) ?? [],
  observers: link?.observers ?? [],
  occupants,
});

type PortalMessage = (deps: HandleDeps, portal: Portal, payload: unknown) => unknown;

const describe: PortalMessage = (deps, portal, payload) => {
  const { party } = checkFields(payload ?? {}, 'The payload', ['party']);
  const links = deps.portals.linksOf(portal);
  const describeOne = (name: string): LinkDescription =>
    describeLink(name, links.get(name), deps.portals.occupantsOf(portal, name));
  if (party !== undefined) return describeOne(checkName(party, 'party'));
  return {
    id: portal.id,
    portalId: String(portalId(portal.place.id, portal.id)),
    nearFace: portal.near,
    ...deps.solids.countsOf(portal),
    links: [...links.keys()].map(describeOne),
  } satisfies PortalDescription;
};

const open: PortalMessage = (deps, portal, payload) => {
  const { party, members } = checkFields(payload, 'The payload', ['party', 'members']);
  deps.portals.obey(portal, openOrder(deps.world, party, members));
  return describe(deps, portal, { party });
};

export const portalMessages = new Map<string, PortalMessage>([
  ['sys.describe', describe],
  ['sys.open', open],
  [
    'sys.validate',
    (deps, portal) => blockersOf(deps.solids, portal, [...deps.portals.linksOf(portal).values()].filter(isLive)),
  ],
  [
    'sys.close',
    (deps, portal, payload) =>
      deps.portals.obey(portal, closeOrder(checkFields(payload, 'The payload', ['party']).party)),
  ],
  ...(['addMember', 'removeMember', 'addObserver', 'removeObserver'] as const).map(
    (action): [string, PortalMessage] => [
      `sys.${action}`,
      (deps, portal, payload) => {
        const { party, pawn } = checkFields(payload, 'The payload', ['party', 'pawn']);
        return deps.portals.obey(portal, pawnOrder(deps.world, action, party, pawn));
      },
    ],
  ),
  ['sys.setFixedFarSide', (deps, portal, payload) => void deps.portals.obey(portal, farSideOrder(deps.world, payload))],
]);
