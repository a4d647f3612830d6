import {
  address,
  type ContainerDescription,
  type Contract,
  type EntityDescription,
  type Location,
  type PortalDescription,
  type PortalWait,
} from '../../api/index.ts';
import { linkAddress, nameOf, shortId, splitLink, typeOf } from './addresses.ts';
import { button, type Child, count, dim, element, stateLabel } from './dom.ts';
import type { Model } from './model.ts';

type Row = [name: string, value: Child | number];

const maxListed = 30;

const waits: Record<PortalWait, string> = {
  FarScopeActivating: 'The far scope is being activated.',
  FarWorkerHandshake: "The far side's host has not been heard from yet.",
  FarWorkerContent: "The far side's host is still running loadContent.",
  FarEntitiesRestoring: 'The far side is restoring its entities.',
  ClientWarming: "A member's client has not finished loading the far side.",
  BandOccupied: 'It is closing, and someone is still in the doorway.',
  CloseHold: 'It is closing, and is held for its closeHoldSeconds.',
  FarScopeRetired: 'The far scope is not active, and a portal with a fixed far side never activates it.',
  NearContainerMoving: "The portal's own container is moving to another host.",
};

function table(rows: Row[]): HTMLElement {
  const cells = rows
    .map(([name, value]) => [name, typeof value === 'number' ? String(value) : value])
    .flatMap(([name, value]) => (value ? [element('dt', {}, name), element('dd', {}, value)] : []));
  return element('dl', {}, ...cells);
}

const vector = (parts: readonly number[]): string => parts.map((part) => Math.round(part * 100) / 100).join(', ');

const json = (value: object): Child =>
  Object.keys(value).length > 0 && element('pre', {}, JSON.stringify(value, null, 1));

const linkTo = (model: Model, to: string, label = nameOf(to)): HTMLElement =>
  button(label, () => model.select(to), 'link');

const lines = (items: Child[]): Child =>
  items.length > 0 && element('div', {}, ...items.map((item) => element('div', {}, item)));

const scopeLink = (model: Model, key: string): HTMLElement =>
  button(key || 'Public world', () => model.lookAt(key), 'link');

const hostLink = (model: Model, name: string | null | undefined): Child => name && linkTo(model, address('host', name));

function containerFacts(model: Model, id: string): Child[] {
  const status = model.workloads.find((container) => container.id === id);
  const loaded = model.description as ContainerDescription | null | undefined;
  if (!status) return [dim('It is not loaded.')];
  return [
    status.problem && element('p', { className: 'why' }, status.problem),
    table([
      ['State', stateLabel(status.state)],
      ['Host', hostLink(model, status.host)],
      ['Scope', scopeLink(model, status.scopeKey)],
      ['Centre', vector(status.center)],
      ['Size', vector(status.size)],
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
  const entity = model.description as EntityDescription<Contract, string> | null;
  if (!entity) return [dim('It is in no loaded container. Send it sys.describe to look further.')];
  const location = entity.location as Location | null;
  const id = location?.containerId;
  return [
    table([
      ['Container', id !== undefined && linkTo(model, address('container', id), id || '(outside)')],
      ['Scope', location && scopeLink(model, location.scopeKey)],
      ['Host', hostLink(model, entity.host)],
      ['Position', location && vector(entity.position)],
      ['Local', location && vector(location.localPosition)],
      ['Velocity', location && vector(entity.velocity)],
      ['Player', entity.identity && linkTo(model, address('session', entity.identity))],
      ['Party', entity.party],
      ['Lent to', entity.lentTo && linkTo(model, address('entity', entity.lentTo), shortId(entity.lentTo))],
      ...(['state', 'ownerState', 'serverState'] as const).map(
        (section): Row => [section, json(entity[section] ?? {})],
      ),
    ]),
  ];
}

function linkFacts(model: Model, portal: string, party: string, { links }: PortalDescription): Child[] {
  const link = links.find((each) => each.party === party);
  const pawns = (ids: readonly string[] = []): Child =>
    lines(ids.slice(0, maxListed).map((id) => linkTo(model, address('entity', id), shortId(id))));
  const why = link?.wait
    ? `${waits[link.wait]} ${link.error ?? ''}`
    : 'Nobody has opened it, or a script or a rule of the game has closed it.';
  return [
    link?.state !== 'Open' && element('p', { className: 'why' }, element('strong', {}, 'Not open. '), why),
    table([
      ['State', stateLabel(link?.state ?? 'Closed')],
      ['Party', party],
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
  const portal = model.description as PortalDescription | null;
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
  if (!actor) return [dim('No live actor has this address.')];
  const { pawn, scopeKey, ...rest } = actor.snapshot.context ?? {};
  const host = model.status.hosts.find(({ name }) => address('host', name) === actor.first.address);
  return [
    table([
      ['Host', hostLink(model, actor.first.host)],
      ['Coordinator', actor.first.address === 'mesh' && hostLink(model, model.status.coordinator)],
      ['Roles', host?.roles.join(', ')],
      ['Pawn', typeof pawn === 'string' && linkTo(model, address('entity', pawn), shortId(pawn))],
      ['Map', typeof scopeKey === 'string' && scopeLink(model, scopeKey)],
      ...Object.entries(rest).map(([name, value]): Row => [name, value !== null && JSON.stringify(value)]),
    ]),
  ];
}

/** What there is to say of the selection. */
export function factsOf(model: Model): Child[] {
  const { address: at } = model.selection;
  const type = typeOf(at);
  if (type === 'container') return containerFacts(model, nameOf(at));
  if (type !== 'entity' && type !== 'portal') return actorFacts(model);
  if (model.description === undefined) return [];
  return type === 'entity' ? entityFacts(model) : portalFacts(model, at);
}
