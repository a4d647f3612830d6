import { choose, SeamlineError } from '../base/error.ts';
import { limits } from '../base/limits.ts';
import { diff } from '../base/patch.ts';
import { checkFlag, checkList, checkName, checkNumber, type Fields, freeze, noFields, seal } from '../base/value.ts';
import type { Entity } from '../entity/entity.ts';
import type { Section, Traits } from '../entity/record.ts';
import type { Vec3 } from '../math/vector.ts';
import { weightOf } from '../messaging/weight.ts';
import { checkPriority, checkUpdateInterval } from '../schema/check-kinds.ts';
import { checkId, homeOf, kindOf } from '../schema/entity-id.ts';
import type { Location } from '../schema/location.ts';
import { checkPayload } from '../schema/payload.ts';
import type { Priority } from '../schema/relevance.ts';
import type { SelfDeps } from './actions.ts';
import { checkEvent, withViewpoint, withWatch } from './audience.ts';
import { BodySelf } from './body-self.ts';
import { type Destination, destinationOf } from './destination.ts';
import { placed, setTrait, unpinned } from './entity-guards.ts';
import { type NewTimer, oneShotTimer, repeatingTimer } from './new-timer.ts';
import { OwnSection } from './own-section.ts';
import type { Other } from './proximity-query.ts';
import { sectionProxy } from './section-proxy.ts';
import { type KeyedOther, seeKeyed } from './see-keyed.ts';
import type { Borrowed } from './working-copy.ts';

const nobody: readonly string[] = Object.freeze([]);

/** What an entity's handlers are given as `self`. runtime/schema/self.ts has its types and its contract. */
export class EntitySelf extends BodySelf {
  readonly #deps: SelfDeps;
  readonly #entity: Entity;
  #state: Record<string, unknown> | undefined;
  #ownerState: Record<string, unknown> | undefined;
  #serverState: Record<string, unknown> | undefined;

  constructor(deps: SelfDeps, entity: Entity) {
    super(deps, entity);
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
    return (entity.seenAt = Math.max(entity.seenAt, this.#deps.clock.now)) / 1000;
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

  get scopeKey(): string {
    return this.#deps.place.scopeKey;
  }

  get location(): Location {
    return this.#deps.riding.locationOf(placed(this.#entity));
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
    return placed(this.#entity).traits.keepsLandAwake === true;
  }

  set keepsLandAwake(value: boolean) {
    placed(this.#entity);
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
    return this.#deps.proximity.near(placed(this.#entity), model, checkNumber(radius, 'radius', 0, Infinity));
  }

  see(id: string): Other | KeyedOther | undefined {
    if (typeof id === 'string' && this.#deps.world.kinds.get(kindOf(id))?.keyed) return seeKeyed(this.#deps, id);
    placed(this.#entity);
    return this.#deps.proximity.see(id);
  }

  teleport(to: Destination, position?: Vec3): undefined {
    const goal = destinationOf(this.#deps, unpinned(this.#entity), to, position, (location) => this.resolve(location));
    this.#setTrait('goal', seal(goal, 'The destination'));
  }

  protected get sender(): string {
    return this.#entity.id;
  }

  #setTimer({ set, bytes }: NewTimer): undefined {
    const { tally } = this.#deps.transactions;
    this.effect(set, bytes);
    tally.timers++;
    tally.timerBytes += bytes;
  }

  #setTrait<T extends keyof Traits>(name: T, value: Traits[T]): void {
    setTrait(this.#deps, this, this.#entity, name, value);
  }

  #section(section: Section): Record<string, unknown> {
    return sectionProxy(new OwnSection(this.#deps.transactions, this.#entity, section));
  }
}
