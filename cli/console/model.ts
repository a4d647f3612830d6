import type { About, ScopeMap } from '../../api/host.ts';
import type { ContainerStatus, MeshStatus, PieceStatus } from '../../api/index.ts';
import { ActorBook, type KnownActor } from './actor-book.ts';
import { splitLink, typeOf } from './addresses.ts';
import { ask } from './admin.ts';

const noticeMs = 8000;
const noMap: ScopeMap = { containers: [], entities: [], omitted: 0, portals: [] };
const palette = [205, 150, 32, 285, 345, 180, 58, 245];

export type Workload = ContainerStatus | PieceStatus;

/** What the page knows of the mesh, and what it is looking at. */
export class Model {
  readonly actors = new ActorBook();
  about: About | undefined;
  status: MeshStatus = { coordinator: '', hosts: [], containers: [], unpopulated: 0, instances: [] };
  scopeKey = '';
  map = noMap;
  mappedAt = 0;
  /** The address is not enough: every host has a `mesh`, and two have a container while it moves. */
  selection: { readonly address: string; readonly sessionId?: string } = { address: 'mesh' };
  /** Of the selection: null if it is not loaded, and undefined until that is known. */
  description: unknown;
  /** Why the last poll failed. */
  trouble = '';
  onSelect: () => void = () => {};
  readonly #hues = new Map<string, number>();
  #refusal = { text: '', until: 0 };

  get actor(): KnownActor | undefined {
    return this.actors.find(this.selection.address, this.selection.sessionId);
  }

  /** Each container, followed by its pieces. */
  get workloads(): Workload[] {
    return this.status.containers.flatMap((container) => [container, ...container.pieces]);
  }

  get notice(): string {
    return performance.now() < this.#refusal.until ? this.#refusal.text : this.trouble;
  }

  select(address: string, sessionId?: string): void {
    this.selection = { address, sessionId };
    this.description = undefined;
    this.onSelect();
  }

  lookAt(scopeKey: string): void {
    if (scopeKey !== this.scopeKey) this.map = noMap;
    this.scopeKey = scopeKey;
  }

  /** A host keeps its colour for as long as the page is open. */
  colourOf(host: string | null, lightness = 68, alpha = 1): string {
    if (host === null) return `hsl(215 12% ${lightness}% / ${alpha})`;
    const { size } = this.#hues;
    if (!this.#hues.has(host))
      this.#hues.set(host, palette[size % palette.length] + 14 * Math.floor(size / palette.length));
    return `hsl(${this.#hues.get(host)} 72% ${lightness}% / ${alpha})`;
  }

  /** For a button: a refusal shows at the top of the page. */
  order(to: string, name: string, payload?: unknown): void {
    ask(to, name, payload).catch(({ message }: Error) => {
      this.#refusal = { text: message, until: performance.now() + noticeMs };
    });
  }

  async pollStatus(): Promise<void> {
    this.status = await ask<MeshStatus>('mesh', 'sys.describe', undefined, 4);
    for (const { name } of this.status.hosts) this.colourOf(name);
    this.about = await ask<About>('mesh', 'sys.about');
    this.trouble = '';
  }

  /** What was last heard may no longer be true, so it is not shown. */
  lose({ message }: Error): void {
    this.trouble = message;
    this.map = noMap;
    this.status = { ...this.status, hosts: [] };
  }

  async pollMap(): Promise<void> {
    const { scopeKey } = this;
    const map = await ask<ScopeMap>('mesh', 'sys.map', { scopeKey });
    if (scopeKey === this.scopeKey) Object.assign(this, { map, mappedAt: performance.now() });
  }

  async pollSelection(): Promise<void> {
    const { selection } = this;
    const { target: address } = splitLink(selection.address);
    if (!['container', 'entity', 'portal'].includes(typeOf(address))) return;
    const description = await ask('mesh', 'sys.peek', { address }).catch(() => null);
    if (selection === this.selection) this.description = description;
  }
}
