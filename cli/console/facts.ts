import {
  address,
  type ContainerDescription,
  type Location,
  type PortalDescription,
  type PortalWait,
} from '../../api/index.ts';
import { linkAddress, nameOf, splitLink, typeOf } from './addresses.ts';
import { button, type Child, count, dim, element, keyed, stateLabel } from './dom.ts';
import { entityLink, hostLink, linkTo, scopeLink } from './links.ts';
import type { Model } from './model.ts';
import type { Described } from './player-controls.ts';

type Row = [name: string, value: Child | number];

const maxListed = 30;

const waits: Record<PortalWait, string> = {
  FarScopeActivating: 'The far scope is being activated.',
  FarWorkerHandshake: "The far side's host has not been heard from yet.",
  FarWorkerContent: "The far side's host is still running loadContent.",
  FarEntitiesRestoring: 'The far side is restoring its entities.',
  ClientWarming: "A member's client has not finished loading the far side.",
  BandOccupied: 'It is closing, and waits up to 5 s for the doorway to empty.',
  CloseHold: 'It is closing, and is held for its closeHoldSeconds.',
  FarScopeRetired: 'The far scope is not active, and a portal with a fixed far side never activates it.',
  NearContainerMoving: "The portal's own container is moving to another host.",
};

function table(rows: Row[]): HTMLElement {
  const cells = rows
    .map(([name, value]): [string, Child] => [name, typeof value === 'number' ? String(value) : value])
    .flatMap(([name, value]) =>
      value ? [keyed(name, element('dt', {}, name)), keyed(`${name} value`, element('dd', {}, value))] : [],
    );
  return keyed('table', element('dl', {}, ...cells));
}

const vector = (parts: readonly number[]): string => parts.map((part) => Math.round(part * 100) / 100).join(', ');

const json = (value: object): Child =>
  Object.keys(value).length > 0 && element('pre', {}, JSON.stringify(value, null, 1));

const lines = (items: Child[]): Child =>
  items.length > 0 && element('div', {}, ...items.map((item) => element('div', {}, item)));

/** One click selects all of it. */
const code = (text: string): HTMLElement => element('code', {}, text);

const mapLink = (model: Model, scopeKey: string, point: readonly number[]): HTMLElement =>
  element(
    'span',
    {},
    `${vector(point)} `,
    button('Show', () => model.lookAt(scopeKey, [point[0], point[2]]), 'link'),
  );

const againButton = (model: Model): HTMLElement =>
  button('Look again', () => model.select(model.selection.address), 'link');

function containerFacts(model: Model, id: string): Child[] {
  const status = model.workloads.find((container) => container.id === id);
  const loaded = model.selection.description as ContainerDescription | null | undefined;
  if (!status) return [loaded === null && dim('It is not loaded.')];
  return [
    status.problem && element('p', { className: 'why' }, status.problem),
    table([
      ['State', stateLabel(loaded?.frozen ? 'Frozen' : status.state)],
      ['Host', hostLink(model, status.host)],
      ['Scope', scopeLink(model, status.scopeKey)],
      ['Centre', mapLink(model, status.scopeKey, status.center)],
      ['Size', vector(loaded?.size ?? status.size)],
      ['Load', `${status.cost} ms of work a second`],
      [
        'Pieces',
        'pieces' in status &&
          status.pieces.length > 0 &&
          lines(status.pieces.map((piece) => linkTo(model, address('container', piece.id), piece.id))),
      ],
      ['Entities', loaded && `${loaded.entities}, with ${loaded.awake} awake`],
      ['Outbox', loaded && count(loaded.outbox, 'letter')],
      ['Portals', lines((loaded?.portals ?? []).map((portal) => linkTo(model, address('portal', id, portal), portal)))],
    ]),
  ];
}

function entityFacts(model: Model): Child[] {
  const entity = model.selection.description as Described | null;
  if (!entity) return [dim('It has despawned, or its container has unloaded. '), againButton(model)];
  const location = entity.location as Location | null;
  const id = location?.containerId;
  const isOffline = entity.host === null && location !== null;
  return [
    isOffline && element('p', { className: 'why' }, 'Offline. This is how it was stored. ', againButton(model)),
    table([
      ['Id', code(entity.id)],
      ['Player', entity.identity && linkTo(model, address('session', entity.identity))],
      ['Container', id !== undefined && linkTo(model, address('container', id), id || '(outside)')],
      ['Scope', location && scopeLink(model, location.scopeKey)],
      ['Host', hostLink(model, entity.host)],
      ['Position', location && mapLink(model, location.scopeKey, entity.position)],
      ['Local', location && vector(location.localPosition)],
      ['Velocity', location && vector(entity.velocity)],
      ['Party', entity.party],
      ['Lent to', entity.lentTo && entityLink(model, entity.lentTo)],
      ...(['state', 'ownerState', 'serverState'] as const).map(
        (section): Row => [section, json(entity[section] ?? {})],
      ),
    ]),
  ];
}

function linkFacts(model: Model, portal: string, party: string, { links }: PortalDescription): Child[] {
  const link = links.find((each) => each.party === party);
  const pawns = (ids: readonly string[] = []): Child =>
    lines(ids.slice(0, maxListed).map((id) => entityLink(model, id)));
  const closed = link ? 'A script or a rule of the game has closed it.' : 'Nobody has opened it.';
  const why = link?.wait ? `${waits[link.wait]} ${link.error ?? ''}` : closed;
  return [
    link?.state !== 'Open' && element('p', { className: 'why' }, element('strong', {}, 'Not open. '), why),
    table([
      ['State', stateLabel(link?.state ?? 'Closed')],
      ['In the doorway', pawns(link?.occupants)],
      ['Party', code(party)],
      ['Portal', linkTo(model, portal)],
      ['Waiting for', link?.wait && `${link.wait}, ${Math.round(link.progress * 100)}%`],
      ['Far side', typeof link?.scopeKey === 'string' && scopeLink(model, link.scopeKey)],
      ['Members', pawns(link?.members)],
      ['Warming', pawns(link?.warming)],
      ['Observers', pawns(link?.observers)],
    ]),
  ];
}

function portalFacts(model: Model, at: string): Child[] {
  const { target, party } = splitLink(at);
  const portal = model.selection.description as PortalDescription | null;
  if (!portal) return [dim('Its container is not loaded.')];
  if (party !== undefined) return linkFacts(model, target, party, portal);
  const links = portal.links.filter(({ state }) => state !== 'Closed');
  const listed = links
    .slice(0, maxListed)
    .map((link) =>
      element('span', {}, linkTo(model, linkAddress(target, link.party), link.party), ' ', stateLabel(link.state)),
    );
  return [
    table([
      ['Position', vector(portal.nearFace.origin)],
      ['Links', links.length],
      ['Parties', lines(listed)],
    ]),
  ];
}

function actorFacts(model: Model): Child[] {
  const { actor } = model;
  const { address: at, description } = model.selection;
  const host = model.status.hosts.find(({ name }) => address('host', name) === at);
  if (!actor && !description && !host) return [];
  const { containers: _, ...described } = (host ? {} : (description ?? {})) as Record<string, unknown>;
  // One that is not live is shown as it was described when it was selected.
  const { pawn, scopeKey, state, host: hostName, ...rest } = actor ? (actor.snapshot.context ?? {}) : described;
  return [
    table([
      ['Identity', typeOf(at) === 'session' && code(nameOf(at))],
      ['State', typeof state === 'string' && stateLabel(state)],
      ['Host', hostLink(model, actor?.first.host ?? (hostName as string | undefined))],
      ['Coordinator', at === 'mesh' && hostLink(model, model.status.coordinator)],
      ['Roles', host?.roles.join(', ')],
      ['Release', host && code(host.release)],
      ['Pawn', typeof pawn === 'string' && entityLink(model, pawn)],
      ['Map', typeof scopeKey === 'string' && scopeLink(model, scopeKey)],
      ...Object.entries(rest).map(([name, value]): Row => [name, value !== null && JSON.stringify(value)]),
    ]),
  ];
}

/** What there is to say of the selection. */
export function factsOf(model: Model): Child[] {
  const { address: at, failure } = model.selection;
  const type = typeOf(at);
  // A host of another release answers no ask, and is known all the same.
  const isKnown = model.actor !== undefined || model.status.hosts.some(({ name }) => address('host', name) === at);
  if (failure?.isMissing && !isKnown)
    return [element('p', { className: 'why' }, element('strong', {}, 'It does not exist. '), failure.message)];
  if (failure && type !== 'container' && !isKnown)
    return [element('p', { className: 'why' }, `${failure.message} `, againButton(model))];
  if (type === 'container') return containerFacts(model, nameOf(at));
  if (type !== 'entity' && type !== 'portal') return actorFacts(model);
  if (model.selection.description === undefined) return [];
  return type === 'entity' ? entityFacts(model) : portalFacts(model, at);
}
