import { portalId } from '../../base/ids.ts';
import { checkFields, checkName } from '../../base/value.ts';
import { isLive, type PortalLink } from '../../schema/portal-link.ts';
import type { LinkDescription, PortalDescription } from '../../schema/protocol.ts';
import type { Simulation } from '../../simulation/simulation.ts';
import type { Portal } from '../../topology/face.ts';
import { closeOrder, farSideOrder, openOrder, pawnOrder } from './orders.ts';
import { blockersOf } from './readiness.ts';

const describeLink = (party: string, link: PortalLink | undefined): LinkDescription => ({
  party,
  state: link?.state ?? 'Closed',
  wait: link?.wait ?? null,
  progress: link?.progress ?? 0,
  error: link?.error ?? null,
  scopeKey: link?.far.scopeKey ?? null,
  members: link?.members ?? [],
  warming: link?.members.filter((member) => link.warm[member] === undefined) ?? [],
  observers: link?.observers ?? [],
});

type PortalMessage = (sim: Simulation, portal: Portal, payload: unknown) => unknown;

const describe: PortalMessage = (sim, portal, payload) => {
  const { party } = checkFields(payload, 'The payload', ['party']);
  const links = sim.portals.linksOf(portal);
  if (party !== undefined) return describeLink(checkName(party, 'party'), links.get(party as string));
  return {
    id: portal.id,
    portalId: String(portalId(portal.place.id, portal.id)),
    nearFace: portal.near,
    ...(sim.bodies?.remoteBodies.countsOf(portal) ?? { proxyCount: 0, proxiesDropped: 0 }),
    links: [...links].map(([name, link]) => describeLink(name, link)),
  } satisfies PortalDescription;
};

const open: PortalMessage = (sim, portal, payload) => {
  const { party, members } = checkFields(payload, 'The payload', ['party', 'members']);
  sim.portals.obey(portal, openOrder(sim.world, party, members));
  return describe(sim, portal, { party });
};

export const portalMessages = new Map<string, PortalMessage>([
  ['sys.describe', describe],
  ['sys.open', open],
  ['sys.validate', (sim, portal) => blockersOf(sim, portal, [...sim.portals.linksOf(portal).values()].filter(isLive))],
  [
    'sys.close',
    (sim, portal, payload) =>
      sim.portals.obey(portal, closeOrder(checkFields(payload, 'The payload', ['party']).party)),
  ],
  ...(['addMember', 'removeMember', 'addObserver', 'removeObserver'] as const).map(
    (action): [string, PortalMessage] => [
      `sys.${action}`,
      (sim, portal, payload) => {
        const { party, pawn } = checkFields(payload, 'The payload', ['party', 'pawn']);
        return sim.portals.obey(portal, pawnOrder(sim.world, action, party, pawn));
      },
    ],
  ),
  ['sys.setFixedFarSide', (sim, portal, payload) => void sim.portals.obey(portal, farSideOrder(sim.world, payload))],
]);
