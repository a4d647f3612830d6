import { choose, SeamlineError } from '../base/error.ts';
import { limits } from '../base/limits.ts';
import { diff } from '../base/patch.ts';
import { checkFlag, checkList, checkName, checkNumber, type Fields, freeze, noFields, seal } from '../base/value.ts';
import type { Entity } from '../entity/entity.ts';
import { immovable, type Section, type Traits } from '../entity/record.ts';
import { checkRotation, checkVector, checkVelocity } from '../math/check.ts';
import { type Quat, subtract, type Vec3, zero } from '../math/vector.ts';
import { weightOf } from '../messaging/weight.ts';
import { checkPriority, checkUpdateInterval } from '../schema/check-kinds.ts';
import { checkId, homeOf, kindOf } from '../schema/entity-id.ts';
import type { Location } from '../schema/location.ts';
import { checkPayload } from '../schema/payload.ts';
import type { Priority } from '../schema/relevance.ts';
import { isStatic } from '../schema/static-shape.ts';
import { Actions, type SelfDeps } from './actions.ts';
import { checkEvent, withViewpoint, withWatch } from './audience.ts';
import { type Destination, destinationOf } from './destination.ts';
import { type NewTimer, oneShotTimer, repeatingTimer } from './new-timer.ts';
import { OwnSection } from './own-section.ts';
import type { Other } from './proximity-query.ts';
import { sectionProxy } from './section-proxy.ts';
import { type KeyedOther, seeKeyed } from './see-keyed.ts';
import type { Found, Sensing } from './system.ts';
import type { Borrowed } from './working-copy.ts';

const nobody: readonly string[] = Object.freeze([]);

/** A copy, since freezing boxes an array's numbers, and V8 then boxes those of every array made in the same place. */
const frozen = (vector: Vec3): Vec3 => Object.freeze([vector[0], vector[1], vector[2]] as const);

/** What an entity's handlers are given as `self`. runtime/schema/self.ts has its types and its contract. */
export class EntitySelf extends Actions {
  readonly #deps: SelfDeps;
  readonly #entity: Entity;
  #state: Record<string, unknown> | undefined;
  #ownerState: Record<string, unknown> | undefined;
  #serverState: Record<string, unknown> | undefined;

  constructor(deps: SelfDeps, entity: Entity) {
    super(deps);
    this.#deps = deps;
    this.#entity = entity;
  }

  get id(): string {
    return this.#entity.id;
  }

  get kind(): string {
    return this.#entity.kind.name;
  }

  /** Hosts' clocks differ a little, so after a handover it may stand still for a moment. It never goes back. */
  override get now(): number {
    const entity = this.#entity;
    return (entity.seenAt = Math.max(entity.seenAt ?? 0, this.#deps.clock.now)) / 1000;
  }

  get epoch(): number {
    return this.#entity.epoch;
  }

  get identity(): string | null {
    return this.#entity.player?.identity ?? null;
  }

  get claims(): Fields {
    return freeze(this.#entity.player?.claims ?? noFields);
  }

  get input(): unknown {
    return (this.#entity.player ?? this.#entity.controller)?.input;
  }

  get state(): Record<string, unknown> {
    return (this.#state ??= this.#section('state'));
  }

  get ownerState(): Record<string, unknown> {
    return (this.#ownerState ??= this.#section('ownerState'));
  }

  get serverState(): Record<string, unknown> {
    return (this.#serverState ??= this.#section('serverState'));
  }

  // Vectors are frozen so that `self.velocity[0] = 1` fails, where it would otherwise change a copy.
  get position(): Vec3 {
    return frozen(this.#deps.positionOf(this.#entity));
  }

  set position(_: Vec3) {
    throw new SeamlineError('NotAllowed', 'position is read-only. Set velocity, or call self.teleport(position).');
  }

  get velocity(): Vec3 {
    return frozen(this.#entity.drive ?? this.#entity.velocity);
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
    const [x, y, z, w] = this.#entity.seat?.rotation ?? this.#entity.rotation;
    return Object.freeze([x, y, z, w] as const);
  }

  set rotation(value: Quat) {
    const entity = this.#steered();
    const rotation = checkRotation(value, 'rotation');
    if (isStatic(entity.kind)) this.#deps.transactions.write(this, entity);
    if (!entity.seat) entity.rotation = rotation;
    else if (diff(entity.seat.rotation, rotation)) entity.seat = { ...entity.seat, rotation: [...rotation] };
  }

  get spin(): Vec3 {
    for (const system of this.#deps.systems) system.beforeRecord?.(this.#entity);
    return frozen(this.#entity.spin ?? zero);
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
      throw new SeamlineError('NotAllowed', `Only a static body can be switched, and ${this.kind} has none.`);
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
    this.#setTrait('walk', walking.walkOf(this.#placed(), position, speed));
    return this.effect(() => walking.added(this.#entity));
  }

  stopWalking(): undefined {
    if (this.#placed().traits.walk) this.velocity = [0, 0, 0];
    this.#setTrait('walk', undefined);
  }

  get walkingTo(): Vec3 | null {
    const { walk } = this.#entity.traits;
    return walk ? frozen(walk.to) : null;
  }

  get carrier(): string | null {
    return this.#entity.seat?.carrier ?? null;
  }

  get riders(): string[] {
    return this.#deps.riding.ridersOf(this.#entity).map(({ id }) => id);
  }

  ride(carrier: string | null, seat?: Vec3): undefined {
    const entity = this.#unpinned();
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
    return this.#sensing.cast(this.#placed(), kinds, radius, direction, range, options).hit;
  }

  clearance(direction: Vec3, range: number, options?: unknown): number {
    return this.#sensing.cast(this.#placed(), [], 0, direction, range, options).clearance;
  }

  overlap(kinds: unknown, radius: number, options?: unknown): Found[] {
    return this.#sensing.overlap(this.#placed(), kinds, radius, options);
  }

  obstacles(kind: unknown, init?: unknown): Found[] {
    return this.#sensing.obstacles(this.#placed(), kind, init);
  }

  get scopeKey(): string {
    return this.#deps.place.scopeKey;
  }

  get location(): Location {
    return this.#deps.riding.locationOf(this.#placed());
  }

  get party(): string | null {
    return this.#entity.traits.party ?? null;
  }

  set party(value: string | null) {
    this.#setTrait('party', value === null ? undefined : checkName(value, 'party'));
  }

  get companions(): readonly string[] {
    return this.#entity.traits.companions ?? nobody;
  }

  set companions(ids: readonly string[]) {
    for (const id of checkList(ids, 'companions', limits.companions)) checkId(this.#deps.world, id, 'A companion');
    this.#setTrait('companions', ids.length > 0 ? seal(ids, 'companions') : undefined);
  }

  get pinned(): boolean {
    return this.#entity.traits.pinned === true;
  }

  set pinned(value: boolean) {
    if (value && this.#entity.seat)
      throw new SeamlineError('NotAllowed', 'A rider goes where its carrier does, so it cannot be pinned.');
    this.#setTrait('pinned', checkFlag(value, 'pinned') || undefined);
  }

  get keepsLandAwake(): boolean {
    return this.#placed().traits.keepsLandAwake === true;
  }

  set keepsLandAwake(value: boolean) {
    this.#placed();
    this.#setTrait('keepsLandAwake', checkFlag(value, 'keepsLandAwake') || undefined);
  }

  get priority(): Priority {
    return this.#entity.priority;
  }

  set priority(value: Priority) {
    this.#setTrait('priority', checkPriority(value, 'self.priority'));
  }

  get updateInterval(): number {
    return this.#entity.updateInterval;
  }

  set updateInterval(ticks: number) {
    this.#setTrait('updateInterval', checkUpdateInterval(ticks, 'updateInterval'));
  }

  sleep(): undefined {
    this.#setTrait('asleep', true);
  }

  after(seconds: number, name: string, payload?: unknown): undefined {
    return this.#setTimer(oneShotTimer(this.#deps, this.#entity, seconds, name, payload));
  }

  every(seconds: number, name: string, payload?: unknown): undefined {
    return this.#setTimer(repeatingTimer(this.#deps, this.#entity, seconds, name, payload));
  }

  cancel(name: string): undefined {
    const entity = this.#entity;
    choose(entity.kind.messages, name, `a message of ${this.kind}`);
    return this.effect(() => {
      this.#deps.timers.remove(entity, (item) => item.isTimer === true && item.name === name);
      this.#deps.entities.saveTimers(entity);
    });
  }

  emit(name: string, payload: unknown, to: unknown = 'observers'): undefined {
    const event = checkEvent(this.#deps.world, this.#entity.kind, name, payload, to);
    return this.event(() => this.#deps.publisher.emit(this.#entity, event), event[1]);
  }

  get watching(): readonly string[] {
    return Object.freeze(this.#entity.traits.sight?.watching ?? nobody);
  }

  watch(id: string): undefined {
    this.#setTrait('sight', withWatch(this.#deps.world, this.#entity, id, true));
  }

  unwatch(id: string): undefined {
    this.#setTrait('sight', withWatch(this.#deps.world, this.#entity, id, false));
  }

  spectate(target: unknown): undefined {
    const sight = withViewpoint(this.#deps, this.#entity, target);
    if (diff(this.#entity.traits.sight ?? {}, sight ?? {})) this.#setTrait('sight', sight);
  }

  run(task: string, payload: unknown, then?: string): undefined {
    const deps = this.#deps;
    const checked = checkPayload(choose(deps.world.tasks, task, 'a task').payload, payload, task);
    if (then !== undefined) choose(this.#entity.kind.messages, then, `a message of ${this.kind}`);
    const { tally } = deps.transactions;
    const bytes = weightOf(checked);
    const { version } = this.#entity.kind;
    deps.tasks.checkRoom(tally.tasks + 1, tally.taskBytes + bytes);
    this.effect(() => deps.tasks.add({ task, ...checked, entity: this.id, version, message: then }), bytes);
    tally.tasks++;
    tally.taskBytes += bytes;
  }

  borrow(ids: string | readonly string[]): Borrowed | undefined | (Borrowed | undefined)[] {
    const { transactions, borrowing } = this.#deps;
    transactions.expect(this);
    const list: readonly string[] = Array.isArray(ids) ? ids : [ids];
    if (list.some((id) => transactions.spawned.includes(id)))
      throw new SeamlineError('NotAllowed', 'What a handler spawns exists only once it returns. Give spawn its state.');
    const others = borrowing.borrow(
      this.#entity,
      list.filter((id) => id !== this.id),
    );
    const { id, kind, state, ownerState, serverState } = this;
    const borrowed = list.map((each) => (each === id ? { id, kind, state, ownerState, serverState } : others.shift()));
    return Array.isArray(ids) ? borrowed : borrowed[0];
  }

  despawn(): undefined {
    if (this.#entity.player) {
      throw new SeamlineError('NotAllowed', "A player's pawn cannot despawn. Teleport it, or call self.kick(reason).");
    }
    this.#deps.transactions.use(this.#entity);
    return this.effect(() => this.#deps.lifecycle.despawn(this.#entity));
  }

  kick(reason: string): undefined {
    const deps = this.#deps;
    if (!this.#entity.player)
      throw new SeamlineError('NotAllowed', `Only a player's pawn can be kicked, and ${this.id} is none.`);
    checkName(reason, 'The reason');
    const session = homeOf(deps.world, this.id);
    this.effect(() => deps.channel.write(session, { type: 'kick', reason }));
    this.#setTrait('goal', { to: session });
  }

  near(kind: string, radius: number): readonly Other[] {
    const model = choose(this.#deps.world.kinds, kind, 'a kind of entity');
    return this.#deps.proximity.near(this.#placed(), model, checkNumber(radius, 'radius', 0, Infinity));
  }

  see(id: string): Other | KeyedOther | undefined {
    if (typeof id === 'string' && this.#deps.world.kinds.get(kindOf(id))?.keyed) return seeKeyed(this.#deps, id);
    this.#placed();
    return this.#deps.proximity.see(id);
  }

  teleport(to: Destination, position?: Vec3): undefined {
    const goal = destinationOf(this.#deps, this.#unpinned(), to, position, (location) => this.resolve(location));
    this.#setTrait('goal', seal(goal, 'The destination'));
  }

  protected get sender(): string {
    return this.#entity.id;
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

  #setTimer({ set, bytes }: NewTimer): undefined {
    const { tally } = this.#deps.transactions;
    this.effect(set, bytes);
    tally.timers++;
    tally.timerBytes += bytes;
  }

  #board(carrier: string, seat: Vec3 | undefined, drives: boolean): void {
    const goal = this.#deps.riding.goalOf(this.#unpinned(), carrier, seat && checkVector(seat, 'seat'), drives);
    this.#setTrait('goal', seal(goal, 'The seat'));
  }

  #steered(): Entity {
    this.#deps.transactions.steer(this, this.#placed());
    return this.#entity;
  }

  #unpinned(): Entity {
    if (!this.#placed().traits.pinned) return this.#entity;
    throw new SeamlineError('NotAllowed', 'A pinned entity cannot teleport or ride. Unpin it first.');
  }

  #placed(): Entity {
    if (!this.#entity.kind.keyed) return this.#entity;
    throw new SeamlineError('NotAllowed', `${this.kind} is keyed, so it has no place in the world.`);
  }

  #setTrait<T extends keyof Traits>(name: T, value: Traits[T]): void {
    const entity = this.#entity;
    this.#deps.transactions.expect(this);
    if (entity.traits[name] === value) return;
    this.#deps.transactions.write(this, entity);
    entity.traits = { ...entity.traits, [name]: value };
  }

  #section(section: Section): Record<string, unknown> {
    return sectionProxy(new OwnSection(this.#deps.transactions, this.#entity, section));
  }
}
