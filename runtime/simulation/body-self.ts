import { SeamlineError } from '../base/error.ts';
import { diff } from '../base/patch.ts';
import { checkFlag, checkNumber, seal } from '../base/value.ts';
import type { Entity } from '../entity/entity.ts';
import { immovable, type Traits } from '../entity/record.ts';
import { checkRotation, checkVector, checkVelocity } from '../math/check.ts';
import { type Quat, subtract, type Vec3, zero } from '../math/vector.ts';
import { isStatic } from '../schema/static-shape.ts';
import { Actions, type SelfDeps } from './actions.ts';
import { placed, setTrait, unpinned } from './entity-guards.ts';
import type { Found, Sensing } from './system.ts';

/** The part of an entity's `self` that has to do with space: its pose, how it moves and rides, and what it can sense. */
export abstract class BodySelf extends Actions {
  readonly #deps: SelfDeps;
  readonly #entity: Entity;

  constructor(deps: SelfDeps, entity: Entity) {
    super(deps);
    this.#deps = deps;
    this.#entity = entity;
  }

  get position(): Vec3 {
    return this.#give('position', this.#deps.positionOf(this.#entity));
  }

  set position(_: Vec3) {
    throw new SeamlineError('NotAllowed', 'position is read-only. Set velocity, or call self.teleport(position).');
  }

  get velocity(): Vec3 {
    const { drive } = this.#entity;
    return this.#give('velocity', drive ? [drive[0], drive[1], drive[2]] : this.#entity.velocity);
  }

  set velocity(value: Vec3) {
    const entity = this.#steered();
    checkVelocity(value, 'velocity');
    if (isStatic(entity.kind) && value.some((part) => part !== 0)) throw immovable(entity.kind);
    // `move` sets it on every tick, and would end a walk before its first step.
    if (entity.traits.walk && !entity.kind.move) this.#setTrait('walk', undefined);
    const { drive } = entity;
    if (!drive) entity.velocity = value;
    else if (value.some((part, axis) => part !== drive[axis]))
      entity.drive = [value[0] + 0, value[1] + 0, value[2] + 0];
  }

  get rotation(): Quat {
    const seated = this.#entity.seat?.rotation;
    return this.#give('rotation', seated ? [seated[0], seated[1], seated[2], seated[3]] : this.#entity.rotation);
  }

  set rotation(value: Quat) {
    const entity = this.#steered();
    const rotation = checkRotation(value, 'rotation');
    if (isStatic(entity.kind)) this.#deps.transactions.write(this, entity);
    if (!entity.seat) entity.rotation = rotation;
    else if (diff(entity.seat.rotation, rotation)) entity.seat = { ...entity.seat, rotation: [...rotation] };
  }

  get spin(): Vec3 {
    this.#deps.entities.physics?.readSpin(this.#entity);
    const spin = this.#entity.spin ?? zero;
    return this.#give('spin', [spin[0], spin[1], spin[2]]);
  }

  set spin(value: Vec3) {
    const entity = this.#steered();
    if (entity.kind.body?.type !== 'dynamic')
      throw new SeamlineError('NotAllowed', 'Only a dynamic body spins. Set rotation in tick instead.');
    entity.spin = [...checkVector(value, 'spin', 1e4)];
    entity.isPushed = true;
  }

  get solid(): boolean {
    const { kind, traits } = this.#entity;
    return kind.body !== undefined && kind.body.type !== 'trigger' && !traits.passable;
  }

  set solid(value: boolean) {
    if (!isStatic(this.#entity.kind))
      throw new SeamlineError(
        'NotAllowed',
        `Only a static body can be switched, and ${this.#entity.kind.name} has none.`,
      );
    this.#setTrait('passable', checkFlag(value, 'solid') ? undefined : true);
  }

  get grounded(): boolean {
    return this.#entity.footing?.grounded === true;
  }

  jump(speed: number): undefined {
    const entity = this.#steered();
    const rise = checkNumber(speed, "A jump's speed", 0, 1000);
    if (this.grounded) entity.footing = { rise, grounded: false };
  }

  walkTo(position: Vec3, speed: number): undefined {
    const { walking } = this.#deps;
    this.#setTrait('walk', walking.walkOf(placed(this.#entity), position, speed));
    return this.effect(() => walking.added(this.#entity));
  }

  stopWalking(): undefined {
    if (placed(this.#entity).traits.walk) this.velocity = [0, 0, 0];
    this.#setTrait('walk', undefined);
  }

  get walkingTo(): Vec3 | null {
    const { walk } = this.#entity.traits;
    return walk ? this.#give('walkingTo', [walk.to[0], walk.to[1], walk.to[2]]) : null;
  }

  get carrier(): string | null {
    return this.#entity.seat?.carrier ?? null;
  }

  get riders(): string[] {
    return this.#deps.riding.ridersOf(this.#entity).map(({ id }) => id);
  }

  ride(carrier: string | null, seat?: Vec3): undefined {
    const entity = unpinned(this.#entity);
    if (carrier === null) return this.effect(() => this.#deps.riding.leave(entity));
    this.#board(carrier, seat, false);
  }

  drive(carrier: string, seat?: Vec3): undefined {
    this.#board(carrier, seat, true);
  }

  get driver(): string | null {
    return this.#entity.traits.driver ?? null;
  }

  raycast(kinds: unknown, direction: Vec3, range: number, options?: unknown): Found | undefined {
    return this.sweep(kinds, 0, direction, range, options);
  }

  sweep(kinds: unknown, radius: number, direction: Vec3, range: number, options?: unknown): Found | undefined {
    return this.#sensing.cast(placed(this.#entity), kinds, radius, direction, range, options).hit;
  }

  clearance(direction: Vec3, range: number, options?: unknown): number {
    return this.#sensing.cast(placed(this.#entity), [], 0, direction, range, options).clearance;
  }

  overlap(kinds: unknown, radius: number, options?: unknown): Found[] {
    return this.#sensing.overlap(placed(this.#entity), kinds, radius, options);
  }

  obstacles(kind: unknown, init?: unknown): Found[] {
    return this.#sensing.obstacles(placed(this.#entity), kind, init);
  }

  protected get standpoint(): Vec3 {
    return this.#deps.positionOf(this.#entity);
  }

  protected spawnPoint(position: unknown): Vec3 {
    if (position === undefined) return this.#entity.position;
    return subtract(checkVector(position, 'position'), this.#deps.place.center);
  }

  get #sensing(): Sensing {
    if (this.#deps.sensing) return this.#deps.sensing;
    throw new SeamlineError('NotAllowed', 'Queries find bodies, and this world has none. Give a kind a body.');
  }

  #board(carrier: string, seat: Vec3 | undefined, drives: boolean): void {
    const goal = this.#deps.riding.goalOf(unpinned(this.#entity), carrier, seat && checkVector(seat, 'seat'), drives);
    this.#setTrait('goal', seal(goal, 'The seat'));
  }

  #setTrait<T extends keyof Traits>(name: T, value: Traits[T]): void {
    setTrait(this.#deps, this, this.#entity, name, value);
  }

  #give<V extends Vec3 | Quat>(name: string, copy: V): V {
    return this.#deps.transactions.copies.give(name, copy);
  }

  #steered(): Entity {
    this.#deps.transactions.steer(this, placed(this.#entity));
    return this.#entity;
  }
}
