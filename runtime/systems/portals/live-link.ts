import type { Vec3 } from '../../math/vector.ts';
import { homeOf } from '../../schema/entity-id.ts';
import type { Links, PortalLink, PortalState, Readiness } from '../../schema/portal-link.ts';
import type { Uses } from '../../simulation/parts.ts';
import type { Wanted } from '../../simulation/ports.ts';
import type { Warmth } from '../../simulation/signal.ts';
import { type Face, farFace, inBand, nearFace, placesBehind, type Portal } from '../../topology/face.ts';
import type { Place } from '../../topology/place.ts';
import type { ScopeMap } from '../../topology/scope-layout.ts';
import { isToInstance, usesExits } from './far-sides.ts';
import { farReadiness, isRetired, waitingFor } from './readiness.ts';
import { Warmup } from './warmup.ts';

export type LinkEvent =
  | { readonly type: 'open' | 'close' }
  /** `far` is whether the far side is ready, whatever the members are. */
  | ({ readonly type: 'checked'; readonly far: boolean } & Readiness)
  | { readonly type: 'band'; readonly occupied: boolean };

export interface LinkActor {
  send(event: LinkEvent): void;
  stop(): void;
}

export interface LinkSetup {
  readonly address: string;
  readonly party: string;
  readonly closeHoldSeconds: number;
  readonly initial: Exclude<PortalState, 'Closed'>;
  /** Told of the machine's state at the start and on each change. */
  show(state: PortalState, readiness: Readiness): void;
}

export type StartLink = (setup: LinkSetup) => LinkActor;

const retellMs = 1000;

/** The work that a link's machine governs while the link is live: watching its far side, members and band. */
export class LiveLink {
  readonly warmup = new Warmup();
  actor: LinkActor | undefined;
  readonly #isFixed: boolean;
  #map: ScopeMap | undefined;
  #places: readonly Place[] = [];
  #isRetired = false;
  #life = 0;
  #toldReady = false;
  #retellAt: number | undefined;

  constructor(
    private readonly deps: Uses<'entities' | 'neighbourhood'>,
    readonly portal: Portal,
    readonly party: string,
    /** The portal's links, which its container keeps up to date. */
    private readonly links: Links,
    /** Tells the coordinator of the link's way back, unless it knows. */
    private readonly publishDoor: () => void,
  ) {
    this.#isFixed = !isToInstance(portal, this.link);
  }

  get link(): PortalLink {
    return this.links.get(this.party)!;
  }

  addWanted(wanted: Wanted): void {
    for (const { key } of this.#places)
      if (key !== this.deps.place.key) wanted.set(key, !this.#isRetired || wanted.get(key) === true);
  }

  /** Tells the machine how things stand. */
  check(): void {
    const { deps, link } = this;
    this.#findFarSide(link);
    if (link.state === 'Closing') return this.actor?.send({ type: 'band', occupied: this.occupants().length > 0 });
    const far = this.#isRetired ? waitingFor('FarScopeRetired') : farReadiness(deps, this.portal, link, this.#places);
    if (!this.#isRetired && this.#places.length > 0) this.#askMembers(link);
    this.#retellExit(far);
    const isMoving = link.state === 'Preparing' && deps.ports.isMoving();
    const blocked = isMoving ? waitingFor('NearContainerMoving') : far;
    const readiness = blocked.wait ? blocked : this.warmup.readiness(link, deps.clock.now);
    // A thousand open links should not send their machines four thousand events a second to say nothing.
    const isShown =
      readiness.wait === link.wait && readiness.progress === link.progress && readiness.error === link.error;
    if (link.state === 'Open' && far.wait === null && this.#toldReady && isShown) return;
    this.#toldReady = far.wait === null;
    this.actor?.send({ type: 'checked', far: far.wait === null, ...readiness });
  }

  /** Returns the link's `warm` after this news. */
  hear(warmth: Warmth): PortalLink['warm'] {
    const { warm, members } = this.link;
    if (!members.includes(warmth.member) || warmth.login < (warm[warmth.member] ?? 0)) return warm;
    this.warmup.hear(warmth, this.deps.clock.now);
    const { [warmth.member]: before, ...others } = warm;
    if (warmth.ready) return { ...others, [warmth.member]: warmth.login };
    return before === warmth.login ? warm : others;
  }

  /** The entities in the band on the near side. */
  straddlers(): string[] {
    return this.#within(nearFace(this.portal), [this.deps.place, ...this.deps.neighbourhood.neighbours]);
  }

  /** Whom a closing link waits for: any entity in the far band, and those in the near one that may still go in. */
  occupants(): string[] {
    const { far, finishing } = this.link;
    const near = finishing.length > 0 ? this.straddlers().filter((id) => finishing.includes(id)) : [];
    return [...near, ...this.#within(farFace(this.portal, far), this.#places)];
  }

  #findFarSide(link: PortalLink): void {
    const deps = this.deps;
    const map = deps.placement.scope(link.far.scopeKey);
    if (map !== this.#map) this.#places = placesBehind(deps.placement, farFace(this.portal, link.far));
    const retired = isRetired(deps, link, this.#isFixed, this.#places);
    if (map !== this.#map || retired !== this.#isRetired) deps.neighbourhood.change();
    // A discarded instance loses its doors, and may have started afresh since.
    const life = deps.placement.instances.get(link.far.scopeKey)?.life ?? 0;
    if (!retired && life > this.#life) this.publishDoor();
    if (!retired) this.#life = life;
    this.#map = map;
    this.#isRetired = retired;
  }

  /** The container at the far face may have dropped the exit to make room. */
  #retellExit({ wait }: Readiness): void {
    const { world, clock } = this.deps;
    if (wait !== 'FarScopeActivating' || !usesExits(world, this.portal, this.link.far))
      return void (this.#retellAt = undefined);
    if (clock.now < (this.#retellAt ??= clock.now + retellMs)) return;
    this.#retellAt = clock.now + 10 * retellMs;
    this.publishDoor();
  }

  #askMembers(link: PortalLink): void {
    const deps = this.deps;
    const { scopeKey } = link.far;
    for (const member of this.warmup.due(link, deps.clock.now)) {
      deps.ports.send(homeOf(deps.world, member), {
        type: 'warm',
        link: { container: deps.place.key, portal: link.portal, party: link.party },
        scopeKey,
        template: deps.placement.instances.get(scopeKey)?.template ?? null,
      });
    }
  }

  #within(face: Face, places: readonly Place[]): string[] {
    const deps = this.deps;
    const found: string[] = [];
    const test = (id: string, position: Vec3): unknown => inBand(face, position) && found.push(id);
    for (const { key } of places) {
      if (key === deps.place.key)
        for (const entity of deps.entities.byId.values()) test(entity.id, deps.positionOf(entity));
      else
        for (const seen of deps.replicas.streams.get(key)?.bySlot ?? [])
          if (seen) test(seen.id, seen.positionAt(deps.clock.tick));
    }
    return found;
  }
}
