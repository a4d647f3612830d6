import type { MapContainer, MapEntity, MapPortal } from '../../api/host.ts';
import { address, rotate } from '../../api/index.ts';
import { nameOf, splitLink, typeOf } from './addresses.ts';
import { Camera } from './camera.ts';
import { byId, count, element, rebuild, setText } from './dom.ts';
import type { Model, Workload } from './model.ts';

const rippleMs = 1100;
const maxRipples = 300;
/** Entities glide on between two polls, but not through an outage. */
const maxGlideMs = 400;
const reachPixels = 9;
/** The work at which a container is at its brightest: a tenth of a core. */
const fullCostMs = 100;
const frameMs = 33;
const font = 'system-ui, "Segoe UI", "Liberation Sans", sans-serif';

const colours = {
  open: '#5fdc9a',
  waiting: '#f5c451',
  closed: '#c3cddd',
  bad: '#ff8585',
  entity: '#c3cdddb0',
  ground: '#0d1117',
};

const portalColour = ({ links }: MapPortal): string =>
  links.some(({ state }) => state === 'Open') ? colours.open : links.length > 0 ? colours.waiting : colours.closed;

/** The live map of one scope. */
export class MapView {
  readonly #canvas = byId<HTMLCanvasElement>('map');
  readonly #pen = this.#canvas.getContext('2d')!;
  readonly #camera = new Camera(this.#canvas, (x, y) => this.#pick(x, y));
  /** By entity. */
  readonly #ripples = new Map<string, { readonly at: number; readonly colour: string }>();
  #scopeKey = '';

  constructor(private readonly model: Model) {
    const scopes = byId<HTMLSelectElement>('scope');
    scopes.onchange = () => model.lookAt(scopes.value);
    byId('fit').onclick = () => (this.#camera.isFitting = true);
    const frame = (): void => {
      this.#draw();
      setTimeout(() => requestAnimationFrame(frame), frameMs);
    };
    frame();
  }

  /** Rings an entity that has just been handed to a container, in the colour of that container's host. */
  ripple(id: string, container: string): void {
    const host = this.model.status.containers.find((status) => status.id === container)?.host ?? null;
    if (this.#ripples.size < maxRipples)
      this.#ripples.set(id, { at: performance.now(), colour: this.model.colourOf(host, 75) });
  }

  render(): void {
    const { status, scopeKey, map } = this.model;
    const keys = [...new Set(['', scopeKey, ...status.containers.map((container) => container.scopeKey)])].sort();
    rebuild(byId('scope'), [keys, scopeKey], () =>
      keys.map((value) => element('option', { value, selected: value === scopeKey }, value || 'Public world')),
    );
    const omitted = map.omitted > 0 ? ` · ${count(map.omitted, 'entity', 'entities')} not drawn` : '';
    const frozen = map.containers.some((container) => container.frozen) ? ' · hatched land is frozen' : '';
    setText(byId('legend'), `Colour is the host, brightness the load · a ring is a handover${frozen}${omitted}`);
  }

  /** The largest first, so that one inside another is drawn on top. */
  get #boxes(): Workload[] {
    const { workloads, scopeKey } = this.model;
    return workloads
      .filter((container) => container.scopeKey === scopeKey && container.size[0] > 0)
      .sort((a, b) => b.size[0] * b.size[2] - a.size[0] * a.size[2]);
  }

  #pointOf([, x, z, velocityX, velocityZ]: MapEntity): [number, number] {
    const seconds = Math.min(maxGlideMs, performance.now() - this.model.mappedAt) / 1000;
    return this.#camera.point(x + velocityX * seconds, z + velocityZ * seconds);
  }

  #pick(x: number, y: number): void {
    const { map } = this.model;
    const away = ([atX, atY]: [number, number]): number => Math.hypot(atX - x, atY - y);
    const [nearest] = [
      ...map.portals.map(({ address: at, position }) => ({
        at,
        pixels: away(this.#camera.point(position[0], position[2])),
      })),
      ...map.entities.map((entity) => ({ at: address('entity', entity[0]), pixels: away(this.#pointOf(entity)) })),
    ].sort((a, b) => a.pixels - b.pixels);
    if (nearest?.pixels <= reachPixels) return this.model.select(nearest.at);
    const box = this.#boxes.findLast((container) => {
      const [left, top, width, height] = this.#camera.rectangle(container);
      return x >= left && x <= left + width && y >= top && y <= top + height;
    });
    this.model.select(box ? address('container', box.id) : 'mesh');
  }

  #draw(): void {
    const canvas = this.#canvas;
    const { map, scopeKey, selection } = this.model;
    const [width, height] = [canvas.clientWidth, canvas.clientHeight].map((side) =>
      Math.round(side * devicePixelRatio),
    );
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
    this.#pen.reset();
    this.#pen.scale(devicePixelRatio, devicePixelRatio);
    this.#camera.isFitting ||= scopeKey !== this.#scopeKey;
    this.#scopeKey = scopeKey;
    if (this.model.focus) this.#camera.focus(...this.model.focus);
    this.model.focus = undefined;
    const boxes = this.#boxes;
    this.#camera.frame(boxes);

    const chosen = (type: string): string | false => typeOf(selection.address) === type && nameOf(selection.address);
    const [container, entity] = [chosen('container'), chosen('entity')];
    const running = new Map(map.containers.map((mapped) => [mapped.id, mapped]));
    for (const box of boxes) this.#drawContainer(box, running.get(box.id), box.id === container);
    for (const [id, { at }] of this.#ripples) if (performance.now() - at > rippleMs) this.#ripples.delete(id);
    for (const mapped of map.entities) this.#drawEntity(mapped, mapped[0] === entity);
    for (const portal of map.portals) this.#drawPortal(portal, portal.address === splitLink(selection.address).target);
  }

  #drawContainer(container: Workload, mapped: MapContainer | undefined, isChosen: boolean): void {
    const pen = this.#pen;
    const model = this.model;
    const { id, part, host, state, cost } = container;
    const [left, top, width, height] = this.#camera.rectangle(container);
    const isPiece = 'phase' in container;
    const gap = Math.min(isPiece ? 5 : 2, width / 8, height / 8);
    const load = Math.min(1, Math.sqrt(cost / fullCostMs));
    pen.save();
    pen.beginPath();
    pen.roundRect(left + gap, top + gap, width - 2 * gap, height - 2 * gap, 2 * gap);
    if (isPiece) {
      // Its whole's colour and name must not show through.
      pen.fillStyle = colours.ground;
      pen.fill();
    }
    pen.fillStyle = model.colourOf(host, 50, host === null ? 0.06 : 0.16 + 0.44 * load);
    pen.fill();
    pen.strokeStyle = isChosen ? '#fff' : state === 'Quarantined' ? colours.bad : model.colourOf(host, 62, 0.75);
    pen.lineWidth = isChosen ? 2 : 1;
    pen.setLineDash(state === 'Running' && (!isPiece || container.phase === 'Open') ? [] : [5, 4]);
    pen.stroke();
    if (mapped?.frozen) this.#hatch(left, top, width, height);
    const isCovered = (): boolean => model.workloads.some((other) => other.id === `${id}${isPiece ? '' : '#'}0`);
    if (width > 64 && height > 42 && !isCovered()) {
      pen.clip();
      const work = mapped?.frozen ? 'Frozen' : `${cost} ms/s`;
      const doing = state === 'Running' ? [count(mapped?.entities ?? 0, 'entity', 'entities'), work] : [state];
      const caption = width > 190 ? [host, ...doing].filter(Boolean).join(' · ') : (host ?? state);
      pen.font = `600 12px ${font}`;
      pen.fillStyle = host === null ? '#8f9cb0' : '#fff';
      pen.fillText(part === null ? id : part + (isPiece ? id.slice(id.lastIndexOf('#')) : ''), left + 10, top + 20);
      pen.font = `11px ${font}`;
      pen.fillStyle = state === 'Quarantined' ? colours.bad : model.colourOf(host, 76);
      pen.fillText(caption, left + 10, top + 35);
    }
    pen.restore();
  }

  /** Fills the current path, which lies in this rectangle, with slanting lines. */
  #hatch(left: number, top: number, width: number, height: number): void {
    const pen = this.#pen;
    const lines = new Path2D();
    // Counted, since a cell that is zoomed into is far larger than the canvas.
    const step = Math.max(9, (width + height) / 200);
    for (let along = step; along < width + height; along += step) {
      lines.moveTo(left + along, top);
      lines.lineTo(left + along - height, top + height);
    }
    pen.save();
    pen.clip();
    Object.assign(pen, { strokeStyle: '#cfe6ff30', lineWidth: 1 });
    pen.stroke(lines);
    pen.restore();
  }

  #drawEntity(entity: MapEntity, isChosen: boolean): void {
    const pen = this.#pen;
    const at = this.#pointOf(entity);
    const isPawn = entity[0].startsWith(`${this.model.about?.pawn}:`);
    const ripple = this.#ripples.get(entity[0]);
    pen.beginPath();
    pen.arc(...at, isPawn ? 4 : 1.9, 0, 2 * Math.PI);
    pen.fillStyle = isPawn ? '#ffe27a' : colours.entity;
    pen.fill();
    if (isChosen) this.#ring(at, 8, '#fff');
    if (!ripple) return;
    const age = Math.min(1, (performance.now() - ripple.at) / rippleMs);
    pen.globalAlpha = 1 - age * age;
    this.#ring(at, 5 + 13 * age, ripple.colour);
    pen.globalAlpha = 1;
  }

  #drawPortal(portal: MapPortal, isChosen: boolean): void {
    const pen = this.#pen;
    const [x, y] = this.#camera.point(portal.position[0], portal.position[2]);
    const [alongX, , alongZ] = rotate(portal.rotation, [Math.max(7, portal.halfWidth * this.#camera.scale), 0, 0]);
    pen.beginPath();
    pen.moveTo(x - alongX, y - alongZ);
    pen.lineTo(x + alongX, y + alongZ);
    const colour = portalColour(portal);
    Object.assign(pen, { strokeStyle: colour, fillStyle: colour, lineWidth: 5, lineCap: 'round' });
    pen.stroke();
    pen.font = `600 11px ${font}`;
    pen.textAlign = 'center';
    if (this.model.map.portals.length <= 40) pen.fillText(nameOf(nameOf(portal.address)), x, y + Math.abs(alongZ) + 17);
    if (isChosen) this.#ring([x, y], Math.hypot(alongX, alongZ) + 17, '#fff8');
  }

  #ring(at: [number, number], radius: number, colour: string): void {
    const pen = this.#pen;
    pen.beginPath();
    pen.arc(...at, radius, 0, 2 * Math.PI);
    Object.assign(pen, { strokeStyle: colour, lineWidth: 1.5 });
    pen.stroke();
  }
}
