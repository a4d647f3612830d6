import type { About, Problems, ScopeMap } from '../../api/host.ts';
import type { ContainerStatus, MeshStatus, PieceStatus } from '../../api/index.ts';
import { ActorRegistry, type KnownActor } from './actor-registry.ts';
import { ask, isAboutNothing } from './admin.ts';
import { Selection } from './selection.ts';

const noticeMs = 8000;
/** Well over the longest pause between two polls. */
const staleMs = 2500;
const noMap: ScopeMap = { containers: [], entities: [], omitted: 0, portals: [] };
const palette = [205, 150, 32, 285, 345, 180, 58, 245];

export type Workload = ContainerStatus | PieceStatus;

/** What the page knows of the mesh, and what it is looking at. */
export class Model {
  readonly actors = new ActorRegistry();
  about: About | undefined;
  status: MeshStatus = {
    release: '',
    patch: null,
    coordinator: '',
    hosts: [],
    containers: [],
    isFull: false,
    wantedHosts: 0,
    journalCluster: null,
    unpopulated: 0,
    instances: [],
  };
  /** When the status last came, by `Date.now`. */
  heardAt: number | undefined;
  /** Why the last poll of it failed. */
  trouble = '';

  problems: Problems = { problems: [], silent: [] };
  /** False until they have come, and while their poll fails. */
  knowsProblems = false;
  scopeKey = '';
  map = noMap;
  mappedAt = 0;
  /** Where the map is to go next, as x and z. */
  focus: readonly [number, number] | undefined;
  selection = new Selection('mesh');
  onSelect: () => void = () => {};
  readonly #hues = new Map<string, number>();
  readonly #openedAt = Date.now();
  #notice = { text: '', isBad: false, until: 0 };

  get actor(): KnownActor | undefined {
    return this.actors.find(this.selection.address, this.selection.sessionId);
  }

  /** Each container, followed by its pieces. */
  get workloads(): Workload[] {
    return this.status.containers.flatMap((container) => [container, ...container.pieces]);
  }

  /** A server that is frozen gives no error, so silence counts too. */
  get isStale(): boolean {
    return this.trouble !== '' || Date.now() - (this.heardAt ?? this.#openedAt) > staleMs;
  }

  get notice(): { readonly text: string; readonly isBad: boolean } | undefined {
    return performance.now() < this.#notice.until ? this.#notice : undefined;
  }

  say(text: string, isBad = false): void {
    this.#notice = { text, isBad, until: performance.now() + noticeMs };
  }

  select(address: string, sessionId?: string): void {
    this.selection = new Selection(address, sessionId);
    this.onSelect();
  }

  lookAt(scopeKey: string, focus?: readonly [number, number]): void {
    if (scopeKey !== this.scopeKey) this.map = noMap;
    this.scopeKey = scopeKey;
    this.focus = focus;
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
    ask(to, name, payload).catch(({ message }: Error) => this.say(message, true));
  }

  async pollStatus(): Promise<void> {
    try {
      const status = await ask<MeshStatus>('mesh', 'sys.describe', undefined, 4);
      Object.assign(this, { status, heardAt: Date.now(), trouble: '' });
      for (const { name } of status.hosts) this.colourOf(name);
      this.about = await ask<About>('mesh', 'sys.about', undefined, 4);
    } catch (error) {
      this.trouble = (error as Error).message;
    }
  }

  async pollProblems(): Promise<void> {
    const problems = await ask<Problems>('mesh', 'sys.problems', undefined, 4).catch(() => undefined);
    this.knowsProblems = problems !== undefined;
    this.problems = problems ?? this.problems;
  }

  async pollMap(): Promise<void> {
    const { scopeKey } = this;
    try {
      const map = await ask<ScopeMap>('mesh', 'sys.map', { scopeKey }, 4);
      if (scopeKey === this.scopeKey) Object.assign(this, { map, mappedAt: performance.now() });
    } catch (error) {
      if (scopeKey !== this.scopeKey || !isAboutNothing(error)) return;
      this.say((error as Error).message, true);
      this.lookAt('');
    }
  }
}
