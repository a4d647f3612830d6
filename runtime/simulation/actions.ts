import { type ActorKey, coordinatorKey } from '../base/actor-key.ts';
import { choose, quote, SeamlineError } from '../base/error.ts';
import { limits } from '../base/limits.ts';
import { checkFields, checkName, type Fields } from '../base/value.ts';
import { initFields, newRecord } from '../entity/record.ts';
import type { Vec3 } from '../math/vector.ts';
import { sizeOf, weightOf } from '../messaging/weight.ts';
import { checkId, newId } from '../schema/entity-id.ts';
import { resolveInterior } from '../schema/interior.ts';
import { type ContainerInfo, infoOf, type Location, readSavedLocation } from '../schema/location.ts';
import { checkPayload } from '../schema/payload.ts';
import type { PortalHandle } from '../schema/portal-handle.ts';
import type { PortalRequest } from '../schema/portal-link.ts';
import { parse } from '../schema/validate.ts';
import type { Portal } from '../topology/face.ts';
import { activation, type MeshOrder, removal, runtimeContainer } from '../topology/orders.ts';
import { findPortal } from './find-portal.ts';
import { awaitContainer, awaitScope } from './lookups.ts';
import { newPortal } from './new-portal.ts';
import type { Parts, Uses } from './parts.ts';

/** What a spawn, or a message that leaves the container, counts as in the timer queue's budget besides being an effect. */
const heavyWork = 4;

/** `self` is a facade over most of a simulation. */
export type SelfDeps = Uses<Exclude<keyof Parts, 'handovers'>>;

/** What game code can do both as an entity and as a container. Everything is checked at once and done afterwards. */
export abstract class Actions {
  readonly #deps: SelfDeps;
  /** Counts calls of `send`, so that a handler's last can tell that it is. */
  #sends = 0;

  constructor(deps: SelfDeps) {
    this.#deps = deps;
  }

  /** The entity that undeliverable mail returns to. */
  protected abstract get sender(): string | undefined;
  /** In the scope's frame. */
  protected abstract get standpoint(): Vec3;
  /** Where, in this container, to spawn an entity that was given this position. */
  protected abstract spawnPoint(position: unknown): Vec3;

  get now(): number {
    return this.#deps.clock.now / 1000;
  }

  get host(): string {
    return this.#deps.ports.host;
  }

  random(): number {
    return this.#deps.transactions.draws.number(this.#deps.random);
  }

  send(to: string, name: string, unchecked?: unknown): undefined {
    const deps = this.#deps;
    const kind = checkId(deps.world, to, 'The recipient');
    const call = choose(kind.messages, name, `a message of ${kind.name}`);
    const checked = checkPayload(call.payload, unchecked, name);
    const from = this.sender;
    const { router } = deps;
    if (router.isBlocked(to, from)) this.#refuseMail(to);
    const { tally } = deps.transactions;
    tally.offspring++;
    const number = this.#sends + 1;
    this.effect(() => {
      const doublings = deps.timers.doublingsAfter(tally.offspring);
      const { payload, given } = checked;
      const sent = { type: 'message', to, name, payload, given, version: kind.version, doublings, from } as const;
      const message = deps.land.isFrozen ? { ...sent, isFromFrozen: true as const } : sent;
      if (deps.inbox.has(to) && (from === undefined || !router.outgoing.has(from, to))) {
        deps.inbox.accept(message);
      } else {
        deps.timers.work += heavyWork;
        router.send(message);
      }
      if (number >= this.#sends) router.flush();
    }, weightOf(checked));
    this.#sends = number;
  }

  spawn(kindName: string, init: Fields = {}): string {
    const deps = this.#deps;
    const kind = choose(deps.world.kinds, kindName, 'a kind of entity');
    if (kind.keyed) {
      throw new SeamlineError(
        'NotAllowed',
        `${kind.name} is keyed, so it is not spawned. Send "${kind.name}:<key>" a message.`,
      );
    }
    if (deps.place.shape === 'shard') {
      throw new SeamlineError('NotAllowed', 'A keyed entity has no place to spawn in. Send a message to one that has.');
    }
    if (deps.entities.byId.size + deps.transactions.spawned.length >= limits.entitiesPerContainer) {
      const message = `${deps.address} has ${limits.entitiesPerContainer} entities, which is the limit. Use smaller containers.`;
      throw new SeamlineError('LimitReached', message);
    }
    if (deps.transactions.depth >= limits.spawnDepth) {
      throw new SeamlineError('LimitReached', `spawned hooks have spawned in a chain of ${limits.spawnDepth}.`);
    }
    checkFields(init, `The new ${kind.name}`, initFields);
    const id = deps.transactions.draws.id(kind.name, () =>
      newId(kind.name, deps.place.key, deps.clock.now, deps.random),
    );
    const record = newRecord(kind, id, init, this.spawnPoint(init.position));
    const { tally } = deps.transactions;
    tally.offspring++;
    deps.timers.work += heavyWork;
    this.effect(
      () => {
        const { timers } = deps;
        const before = timers.doublings;
        // What its `spawned` hook sends or sets carries on the chain that spawned it.
        const doublings = (timers.doublings = timers.doublingsAfter(tally.offspring));
        const entity = deps.lifecycle.admit(record);
        if (entity.pending.length > 0) entity.doublings = Math.max(entity.doublings, doublings);
        timers.doublings = before;
      },
      sizeOf(record.state) + sizeOf(record.ownerState) + sizeOf(record.serverState),
    );
    deps.transactions.spawned.push(id);
    return id;
  }

  announce(name: string, payload: unknown): undefined {
    const deps = this.#deps;
    const parsed = parse(choose(deps.world.events, name, 'an event of the world'), payload, `${name}'s payload`);
    return this.event(() => deps.ledger.afterCommit(() => deps.ports.announce(name, parsed)), parsed);
  }

  resolve(location: Location): ContainerInfo | undefined {
    const deps = this.#deps;
    const saved = readSavedLocation(location);
    awaitScope(deps, saved.scopeKey);
    awaitContainer(deps, saved.containerId);
    const place = deps.placement.resolve(saved);
    if (place) return infoOf(place);
    return resolveInterior(deps.world, saved, (id) => {
      const carrier = deps.proximity.see(id);
      return carrier && { ...carrier, scopeKey: deps.place.scopeKey };
    });
  }

  createContainer(spec: Fields): string {
    const { placement, place: here } = this.#deps;
    awaitScope(this.#deps, checkFields(spec, 'The container').scopeKey);
    const place = runtimeContainer(placement, { scopeKey: here.scopeKey, ...checkFields(spec, 'The container') });
    this.#order({ type: 'createContainer', place });
    return place.id;
  }

  removeContainer(id: string): undefined {
    awaitContainer(this.#deps, id);
    return this.#order(removal(this.#deps.placement, id));
  }

  activate(scopeKey: string): undefined {
    return this.#order(activation(this.#deps.world, scopeKey));
  }

  discard(scopeKey: string): undefined {
    activation(this.#deps.world, scopeKey);
    return this.#order({ type: 'discard', scopeKey });
  }

  portal(name: string): PortalHandle {
    return this.#handleOf(findPortal(this.#deps, this.standpoint, checkName(name, 'The portal')));
  }

  addPortal(spec: unknown): PortalHandle {
    const portal = newPortal(this.#deps, spec, this.sender === undefined);
    this.#submit(portal, { action: 'add', spec: portal.spec });
    (this.#deps.transactions.tally.portals ??= []).push(portal);
    return this.#handleOf(portal);
  }

  removePortal(name: string): undefined {
    const portal = findPortal(this.#deps, this.standpoint, checkName(name, 'The portal'));
    if (portal.added) return this.#submit(portal, { action: 'remove' });
    throw new SeamlineError('NotAllowed', `${quote(name)} was not made by addPortal, so it cannot be removed.`);
  }

  open(portal: string, link: { readonly party: string; readonly members?: readonly string[] }): undefined {
    checkFields(link, 'The link', ['party', 'members']);
    this.portal(portal).open(link.party, link.members);
  }

  close(portal: string, link: { readonly party: string }): undefined {
    checkFields(link, 'The link', ['party']);
    this.portal(portal).close(link.party);
  }

  /** `bytes` is the size of the game's data that the effect holds. */
  protected effect(effect: () => void, bytes = 0): undefined {
    const { transactions, timers } = this.#deps;
    transactions.expect(this);
    if (bytes > 0) {
      if (transactions.tally.bytes + bytes > limits.effectBytesPerHandler) {
        const message = `One handler may send, spawn and emit ${limits.effectBytesPerHandler} bytes.`;
        throw new SeamlineError('LimitReached', message);
      }
      transactions.tally.bytes += bytes;
    }
    timers.work += 1 + (bytes >> 10);
    return transactions.effect(this, effect);
  }

  /** A tick's events leave in one packet. */
  protected event(effect: () => void, payload: unknown): undefined {
    const { transactions, address } = this.#deps;
    const { events } = transactions;
    const { tick } = this.#deps.clock;
    const bytes = weightOf({ payload });
    if (events.tick !== tick) Object.assign(events, { tick, bytes: 0 });
    if (events.bytes + transactions.tally.eventBytes + bytes > limits.eventBytesPerTick) {
      const message = `${quote(address)} may emit and announce ${limits.eventBytesPerTick} bytes in a tick.`;
      throw new SeamlineError('LimitReached', message);
    }
    this.effect(() => {
      events.bytes += bytes;
      effect();
    }, bytes);
    transactions.tally.eventBytes += bytes;
  }

  #handleOf(portal: Portal): PortalHandle {
    return this.#deps.portals.handleOf(portal, (order) => this.#submit(portal, order));
  }

  #submit(portal: Portal, order: PortalRequest): undefined {
    this.#checkOutbox(portal.place.key, portal.id);
    return this.effect(() => this.#deps.portals.submit(portal, order), sizeOf(order));
  }

  #checkOutbox(key: ActorKey, receiver: string): void {
    if (this.#deps.channel.isFull(key)) this.#refuseMail(receiver);
  }

  #refuseMail(receiver: string): never {
    const message = `${quote(this.#deps.address)} has too much undelivered mail on the way to ${quote(receiver)}. The limit is ${limits.outboxLetters} letters or ${limits.outboxBytes} bytes.`;
    throw new SeamlineError('LimitReached', message);
  }

  #order(order: MeshOrder): undefined {
    this.#checkOutbox(coordinatorKey, 'mesh');
    return this.effect(() => this.#deps.channel.write(coordinatorKey, order), sizeOf(order));
  }
}
