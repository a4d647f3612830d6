import { distance, type Vec3 } from 'seamline';
import type { Client, MeshView } from 'seamline/client';
import { type Camera, Vector3 } from 'three';
import type { Wilds } from '../../world.ts';
import { groundAt } from './borders.ts';

interface Label {
  readonly id: string;
  readonly style: 'name' | 'own' | 'sign' | 'host';
  readonly text: string;
  readonly at: Vec3;
}

/** Of each style, so that a crowd's names never push out the signs or the hosts. */
const maxLabels = 32;
const readableMetres = 45;

const above = ([x, y, z]: Vec3, metres: number): Vec3 => [x, y + metres, z];

function* labelsOf(client: Client<Wilds>, mesh: MeshView | undefined): Generator<Label> {
  const { me } = client;
  const isHere = ({ scopeKey }: { scopeKey: string }): boolean => scopeKey === me.scopeKey;
  for (const { id, position, state } of client.all('player').filter(isHere))
    yield { id, style: id === me.id ? 'own' : 'name', text: state.name, at: above(position, 1.5) };
  if (mesh) {
    const pieces = mesh.regions.map(({ id }) => id);
    for (const {
      id,
      host,
      center: [x, , z],
    } of mesh.regions) {
      const isCut = pieces.some((other) => other !== id && other.startsWith(id.includes('#') ? id : `${id}#`));
      if (!isCut) yield { id, style: 'host', text: host ?? 'no host', at: [x, groundAt(me.scopeKey, x, z), z] };
    }
    return;
  }
  for (const { id, position, state } of client.all('banner').filter(isHere))
    yield { id, style: 'sign', text: `${state.owner.name}’s claim`, at: above(position, 5.2) };
  for (const {
    id,
    position,
    state: { offer },
  } of client.all('piece').filter(isHere))
    if (offer)
      yield {
        id,
        style: 'sign',
        text: `${offer.count} ${offer.item} at ${offer.price} each`,
        at: above(position, 2.6),
      };
  for (const { address, face } of client.portals)
    yield {
      id: address,
      style: 'sign',
      text: me.scopeKey === '' ? 'The cave' : 'The way out',
      at: above(face.origin, 2.4),
    };
}

/** Names and signs, as elements over the canvas. Players' text is only ever set as text. */
export class Labels {
  readonly element = Object.assign(document.createElement('div'), { className: 'labels' });
  #shown = new Map<string, HTMLElement>();

  show(client: Client<Wilds>, mesh: MeshView | undefined, camera: Camera): void {
    const here = client.me.position;
    const counts = { name: 0, own: 0, sign: 0, host: 0 };
    const nearest = [...labelsOf(client, mesh)]
      .map((label) => ({ ...label, metres: distance(label.at, here), point: new Vector3(...label.at).project(camera) }))
      .filter(
        ({ metres, point }) =>
          metres < readableMetres * (mesh ? 2 : 1) && point.toArray().every((part) => Math.abs(part) < 1),
      )
      .sort((a, b) => a.metres - b.metres)
      .filter(({ style }) => ++counts[style] <= maxLabels);
    this.element.classList.toggle('overview', mesh !== undefined);
    const before = this.#shown;
    this.#shown = new Map();
    for (const { id, style, text, point } of nearest) {
      const span =
        before.get(id) ?? this.element.appendChild(Object.assign(document.createElement('span'), { className: style }));
      if (span.textContent !== text) span.textContent = text;
      span.style.translate = `calc(${50 + 50 * point.x}vw - 50%) calc(${50 - 50 * point.y}dvh - 100%)`;
      before.delete(id);
      this.#shown.set(id, span);
    }
    for (const span of before.values()) span.remove();
  }
}
