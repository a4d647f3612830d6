import type { Entity } from '../../entity/entity.ts';
import { carry, turnOf } from '../../math/frame.ts';
import {
  distance,
  identity,
  lengthOf,
  multiply,
  type Quat,
  rotate,
  subtract,
  type Vec3,
  zero,
} from '../../math/vector.ts';
import type { Replica } from '../../replication/replica.ts';
import type { StreamReplica } from '../../replication/stream-replica.ts';
import { reachOf } from '../../schema/physics-spec.ts';
import type { PortalLink } from '../../schema/portal-link.ts';
import type { Setting } from '../../simulation/parts.ts';
import { type Face, inBand, otherFace, placesBehind, type Portal } from '../../topology/face.ts';
import type { ProxyCounts } from '../portals/readiness.ts';
import type { Doorways } from './doorways.ts';
import type { Figure } from './figure.ts';
import type { Impacts } from './impacts.ts';
import { bodyGroups, Group, groupOf, groups, rapier, toRotation, toVector } from './rapier.ts';
import type { Ghost } from './surroundings.ts';
import { createPresence, destroyPresence, type Presence, type Tile } from './tile.ts';
import type { Tiles } from './tiles.ts';

const laneCount = 8;
/** Less than this is the stream's rounding. Taken for motion, it has bodies on two hosts wake each other for ever. */
const restMetres = 0.005;
const restTurn = 0.002;

interface Copy extends Presence {
  position: Vec3;
  rotation: Quat;
  isStill: boolean;
}

interface RemoteBody {
  /** One in each tile that it is near. */
  readonly copies: Map<Tile, Copy>;
  seenAt: number;
  /** For a proxy: the address of its portal. */
  readonly portal: string | undefined;
}

const laneKey = ({ portal, inward }: Face, { party }: PortalLink): string => `${inward} ${portal.address} ${party}`;

/**
 * Bodies that are simulated elsewhere, as kinematic colliders here: ghosts from over a seam, and proxies from through
 * a portal. Those that nothing can push, such as characters, have their velocity. A dynamic one has none, so that a
 * contact with it can only lose energy.
 */
export class RemoteBodies {
  readonly #all = new Map<string, RemoteBody>();
  /** A proxy meets only the bodies that are admitted to its own link. */
  readonly #lanes = new Map<string, number>();
  readonly #droppedCounts = new WeakMap<Portal, number>();
  #dropped = new Set<string>();
  #steps = 0;
  #hasPassages = false;

  constructor(
    private readonly deps: Setting,
    private readonly tiles: Tiles,
    private readonly doorways: Doorways,
    private readonly impacts: Impacts,
  ) {}

  get hasPassages(): boolean {
    return this.#hasPassages;
  }

  countsOf(portal: Portal): ProxyCounts {
    const proxyCount = [...this.#all.values()].filter((remote) => remote.portal === portal.address).length;
    return { proxyCount, proxiesDropped: this.#droppedCounts.get(portal) ?? 0 };
  }

  /** The collision group of a link's proxies, or 0 if it has none. */
  laneOf(face: Face, link: PortalLink): number {
    return this.#lanes.get(laneKey(face, link)) ?? 0;
  }

  forget(id: string): void {
    for (const copy of this.#all.get(id)?.copies.values() ?? []) destroyPresence(copy);
    this.#all.delete(id);
  }

  /** For a tile that is being freed. */
  leave(tile: Tile): void {
    for (const { copies } of this.#all.values()) copies.delete(tile);
  }

  /** Returns the ghosts that had no collider until now. `obstacles` are the dynamic ones that dynamic bodies meet. */
  placeGhosts(ghosts: Iterable<Ghost>, obstacles: ReadonlySet<string>): Ghost[] {
    const added: Ghost[] = [];
    for (const ghost of ghosts) {
      const { id, model } = ghost;
      if (model.type === 'trigger') continue;
      const isSolid = model.type !== 'dynamic' || obstacles.has(id);
      const meets = (isSolid ? bodyGroups : Group.character) | Group.trigger;
      if (this.#place(id, ghost, groups(groupOf(model), meets))) added.push(ghost);
    }
    return added;
  }

  /** Call it after `placeGhosts`, once the bodies here have been admitted to their doorways. */
  finish(): void {
    this.#placeProxies();
    for (const [key, { seenAt }] of this.#all) if (seenAt !== this.#steps) this.forget(key);
    this.#steps++;
  }

  #placeProxies(): void {
    const links = new Map<string, { face: Face; link: PortalLink; opposite: Entity[] }>();
    for (const { entity, face, verdict } of this.doorways.passages) {
      const lane = laneKey(face, verdict.link!);
      if (!links.has(lane)) links.set(lane, { face, link: verdict.link!, opposite: [] });
      links.get(lane)!.opposite.push(entity);
    }
    this.impacts.take(
      [...links.values()].flatMap(({ face, link }) => this.#streamsBeyond(face, link).flatMap(({ blows }) => blows)),
    );
    this.#hasPassages = links.size > 0;
    const wanted = [...links].flatMap(([lane, { face, link }]) =>
      this.#beyond(face, link).map((seen) => ({ key: `${lane} ${seen.id}`, lane, face, link, seen })),
    );
    for (const lane of this.#lanes.keys()) if (!wanted.some((proxy) => proxy.lane === lane)) this.#lanes.delete(lane);
    const counts = new Map<string, number>();
    const dropped = new Set<string>();
    // Those that came first keep theirs.
    for (const { key, lane, face, link, seen } of wanted.sort(
      (a, b) => Number(this.#all.has(b.key)) - Number(this.#all.has(a.key)),
    )) {
      const { address, spec } = face.portal;
      const count = counts.get(address) ?? 0;
      const group = count < spec.maxProxiesPerPortal ? this.#takeLane(lane) : undefined;
      if (group === undefined) {
        dropped.add(key);
        if (!this.#dropped.has(key))
          this.#droppedCounts.set(face.portal, (this.#droppedCounts.get(face.portal) ?? 0) + 1);
        continue;
      }
      counts.set(address, count + 1);
      const back = { from: otherFace(face, link).frame, to: face.frame };
      const { clock, place, world } = this.deps;
      const model = seen.kind.body!;
      const proxy = {
        id: seen.id,
        model,
        position: subtract(carry(back, seen.positionAt(clock.tick - 1)), place.center),
        rotation: model.type === 'character' ? identity : multiply(turnOf(back), seen.track.rotation),
        velocity: rotate(turnOf(back), seen.track.velocity(world.tickRate)),
        replica: seen,
        turn: turnOf(back),
        isNearSide: face.inward > 0,
        opposite: links.get(lane)!.opposite,
      };
      const isSolid = model.type !== 'dynamic' || this.impacts.meet(proxy);
      this.#place(key, proxy, groups(group, isSolid ? bodyGroups : 0), address);
    }
    this.#dropped = dropped;
  }

  /** The bodies in the band on the other side of a link, that their own container has admitted to it. */
  #beyond(face: Face, link: PortalLink): Replica[] {
    const exit = otherFace(face, link);
    return this.#streamsBeyond(face, link)
      .flatMap(({ bodies }) => [...bodies])
      .filter(
        (seen) => seen.doorway === link.party && seen.slot >= 0 && inBand(exit, seen.positionAt(this.deps.clock.tick)),
      );
  }

  #streamsBeyond(face: Face, link: PortalLink): StreamReplica[] {
    const { placement, replicas } = this.deps;
    return placesBehind(placement, otherFace(face, link)).flatMap(({ key }) => replicas.streams.get(key) ?? []);
  }

  #takeLane(key: string): number | undefined {
    if (!this.#lanes.has(key) && this.#lanes.size < laneCount) {
      const taken = [...this.#lanes.values()];
      let group: number = Group.firstLane;
      while (taken.includes(group)) group *= 2;
      this.#lanes.set(key, group);
    }
    return this.#lanes.get(key);
  }

  /** Returns whether a collider was made. */
  #place(key: string, figure: Figure, collisionGroups: number, portal?: string): boolean {
    const { id, model, position, rotation } = figure;
    let remote = this.#all.get(key);
    if (!remote) this.#all.set(key, (remote = { copies: new Map(), seenAt: 0, portal }));
    remote.seenAt = this.#steps;
    const { copies } = remote;
    let isNew = false;
    for (const tile of this.tiles.all.values()) {
      let copy = copies.get(tile);
      if (!tile.covers(position, -reachOf(model.solid))) {
        if (copy && copies.delete(tile)) destroyPresence(copy);
        continue;
      }
      if (!copy) {
        const description = rapier.RigidBodyDesc.kinematicVelocityBased()
          .setTranslation(...subtract(position, tile.origin))
          .setRotation(toRotation(rotation));
        const presence = createPresence(tile, id, model, description, collisionGroups);
        copies.set(tile, (copy = { ...presence, position, rotation, isStill: true }));
        isNew = true;
      }
      this.#move(copy, figure, collisionGroups);
    }
    return isNew;
  }

  /** It is put where it is, and not swept there, so that a correction to its track kicks nothing. */
  #move(copy: Copy, { model, position, rotation, velocity }: Figure, collisionGroups: number): void {
    const { body, collider, tile } = copy;
    if (collider.collisionGroups() !== collisionGroups) {
      collider.setCollisionGroups(collisionGroups);
      tile.isDisturbed = true;
    }
    const isStill = model.type === 'dynamic' || lengthOf(velocity) === 0;
    const isThere =
      distance(position, copy.position) < restMetres &&
      rotation.every((part, index) => Math.abs(part - copy.rotation[index]) < restTurn);
    if (isStill && copy.isStill && isThere) return;
    copy.isStill = isStill;
    body.setTranslation(tile.vectorOf((copy.position = position)), true);
    body.setRotation(toRotation((copy.rotation = rotation)), true);
    body.setLinvel(toVector(isStill ? zero : velocity), true);
    tile.isDisturbed = true;
  }
}
