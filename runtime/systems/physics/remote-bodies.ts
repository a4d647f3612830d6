import type { Entity } from '../../entity/entity.ts';
import { carry, turnOf } from '../../math/frame.ts';
import { add, distance, identity, multiply, type Quat, scale, subtract, type Vec3, zero } from '../../math/vector.ts';
import type { Replica } from '../../replication/replica.ts';
import { type BodyModel, reachOf } from '../../schema/physics-spec.ts';
import type { PortalLink } from '../../schema/portal-link.ts';
import type { Uses } from '../../simulation/parts.ts';
import { type Face, inBand, otherFace, placesBehind, type Portal } from '../../topology/face.ts';
import type { ProxyCounts } from '../portals/readiness.ts';
import type { Doorways } from './doorways.ts';
import { bodyGroups, Group, groupOf, groups, rapier, toRotation, toVector } from './rapier.ts';
import { createPresence, destroyPresence, type Presence, type Tile } from './tile.ts';
import type { Tiles } from './tiles.ts';

type Deps = Uses<'entities' | 'neighbourhood' | 'proximity'>;

const laneCount = 8;
/** A remote body that is this far from where it was has teleported, and is not swept there. */
const jumpMetres = 3;
/** Less than this is the stream's rounding. Taken for motion, it has bodies on two hosts wake each other for ever. */
const restMetres = 0.005;
const restTurn = 0.002;

interface Copy extends Presence {
  position: Vec3;
  rotation: Quat;
  isHalted: boolean;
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
 * a portal. They push, and cannot be pushed.
 */
export class RemoteBodies {
  readonly #all = new Map<string, RemoteBody>();
  /** A proxy meets only the bodies that are admitted to its own link. */
  readonly #lanes = new Map<string, number>();
  readonly #droppedCounts = new Map<string, number>();
  #dropped = new Set<string>();
  #steps = 0;
  #hasPassages = false;

  constructor(
    private readonly deps: Deps,
    private readonly tiles: Tiles,
    private readonly doorways: Doorways,
  ) {}

  get mayMove(): boolean {
    const { neighbourhood, replicas } = this.deps;
    const stirs = (key: string): boolean => {
      const stream = replicas.streams.get(key);
      return (
        stream !== undefined &&
        stream.bodies.size > 0 &&
        (stream.moving || stream.heardAtTick + 2 >= this.deps.clock.tick)
      );
    };
    return this.#hasPassages || neighbourhood.neighbours.some(({ key }) => stirs(key));
  }

  countsOf({ address }: Portal): ProxyCounts {
    const proxyCount = [...this.#all.values()].filter(({ portal }) => portal === address).length;
    return { proxyCount, proxiesDropped: this.#droppedCounts.get(address) ?? 0 };
  }

  /** The collision group of a link's proxies, or 0 if it has none. */
  laneOf(face: Face, link: PortalLink): number {
    return this.#lanes.get(laneKey(face, link)) ?? 0;
  }

  forget(id: string): void {
    const ghost = this.#all.get(id);
    if (ghost && this.#all.delete(id)) for (const copy of ghost.copies.values()) destroyPresence(copy);
  }

  /** For a tile that is being freed. */
  leave(tile: Tile): void {
    for (const { copies } of this.#all.values()) copies.delete(tile);
  }

  step(): void {
    this.#steps++;
    this.#placeGhosts();
    this.#placeProxies();
    for (const [key, { seenAt }] of this.#all) if (seenAt !== this.#steps) this.forget(key);
  }

  #placeGhosts(): void {
    const deps = this.deps;
    const { center } = deps.place;
    const ghostGroups = (model: BodyModel): number => groups(groupOf(model), bodyGroups | Group.trigger);
    for (const { key } of deps.neighbourhood.neighbours) {
      for (const seen of deps.replicas.streams.get(key)?.bodies ?? []) {
        const model = seen.kind.body!;
        if (model.type === 'trigger' || seen.carrier !== undefined || !deps.proximity.isGhost(seen)) continue;
        this.#place(
          seen.id,
          seen.id,
          model,
          subtract(seen.positionAt(deps.clock.tick), center),
          seen.track.rotation,
          ghostGroups(model),
        );
      }
    }
    for (const entity of deps.proximity.leaving.values()) {
      const model = entity.kind.body;
      if (!model || model.type === 'trigger' || entity.seat || deps.entities.byId.has(entity.id)) continue;
      this.#place(entity.id, entity.id, model, this.#coasted(entity), entity.rotation, ghostGroups(model));
    }
  }

  #coasted({ position, velocity, leftAtTick }: Entity): Vec3 {
    const { world, clock } = this.deps;
    return add(position, scale(velocity, Math.min(2, clock.tick - leftAtTick) / world.tickRate));
  }

  #placeProxies(): void {
    const links = new Map(
      this.doorways.passages.map(({ face, verdict }) => [laneKey(face, verdict.link!), { face, link: verdict.link! }]),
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
        if (!this.#dropped.has(key)) this.#droppedCounts.set(address, (this.#droppedCounts.get(address) ?? 0) + 1);
        continue;
      }
      counts.set(address, count + 1);
      const back = { from: otherFace(face, link).frame, to: face.frame };
      const position = subtract(carry(back, seen.positionAt(this.deps.clock.tick)), this.deps.place.center);
      this.#place(
        key,
        seen.id,
        seen.kind.body!,
        position,
        multiply(turnOf(back), seen.track.rotation),
        groups(group, bodyGroups),
        address,
      );
    }
    this.#dropped = dropped;
  }

  /** The bodies in the band on the other side of a link, that their own container has admitted to it. */
  #beyond(face: Face, link: PortalLink): Replica[] {
    const { placement, replicas } = this.deps;
    const exit = otherFace(face, link);
    return placesBehind(placement, exit)
      .flatMap(({ key }) => [...(replicas.streams.get(key)?.bodies ?? [])])
      .filter(
        (seen) => seen.doorway === link.party && seen.slot >= 0 && inBand(exit, seen.positionAt(this.deps.clock.tick)),
      );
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

  #place(
    key: string,
    id: string,
    model: BodyModel,
    position: Vec3,
    given: Quat,
    collisionGroups: number,
    portal?: string,
  ): void {
    const rotation = model.type === 'character' ? identity : given;
    let remote = this.#all.get(key);
    if (!remote) this.#all.set(key, (remote = { copies: new Map(), seenAt: 0, portal }));
    remote.seenAt = this.#steps;
    const { copies } = remote;
    for (const tile of this.tiles.all.values()) {
      const copy = copies.get(tile);
      if (!tile.covers(position, -reachOf(model.solid))) {
        if (copy && copies.delete(tile)) destroyPresence(copy);
      } else if (copy) {
        this.#move(copy, position, rotation);
      } else {
        const description = rapier.RigidBodyDesc.kinematicPositionBased()
          .setTranslation(...subtract(position, tile.origin))
          .setRotation(toRotation(rotation));
        const presence = createPresence(tile, id, model, description, collisionGroups);
        copies.set(tile, { ...presence, position, rotation, isHalted: false });
      }
    }
  }

  #move(copy: Copy, position: Vec3, rotation: Quat): void {
    const { body, tile } = copy;
    const moved = distance(position, copy.position);
    if (moved < restMetres && rotation.every((part, index) => Math.abs(part - copy.rotation[index]) < restTurn))
      return this.#halt(copy);
    if (copy.isHalted) body.setBodyType(rapier.RigidBodyType.KinematicPositionBased, true);
    copy.isHalted = false;
    if (moved > jumpMetres) body.setTranslation(tile.vectorOf(position), true);
    body.setNextKinematicTranslation(tile.vectorOf((copy.position = position)));
    body.setNextKinematicRotation(toRotation((copy.rotation = rotation)));
    tile.isDisturbed = true;
  }

  /** Rapier derives a hair of velocity from a turned pose that does not change, and what touches it would never sleep. */
  #halt(copy: Copy): void {
    if (copy.isHalted) return;
    copy.isHalted = true;
    copy.body.setBodyType(rapier.RigidBodyType.KinematicVelocityBased, false);
    copy.body.setLinvel(toVector(zero), false);
    copy.body.setAngvel(toVector(zero), false);
  }
}
