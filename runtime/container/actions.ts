import { checkId, newId } from '../entity/id.ts';
import { initFields, newRecord } from '../entity/record.ts';
import { choose, quote, SeamlineError } from '../error.ts';
import { limits } from '../limits.ts';
import { type Location, readSavedLocation } from '../location/location.ts';
import { type ActorKey, coordinatorKey } from '../mail/actor-key.ts';
import type { MeshOrder } from '../mail/letter.ts';
import { checkPayload } from '../mail/payload.ts';
import { sizeOf, weightOf } from '../mail/size.ts';
import { activation, runtimeContainer } from '../placement/orders.ts';
import { PortalHandle } from '../portal/handle.ts';
import { findPortal } from '../portal/lookup.ts';
import { resolveInterior } from '../space/interior.ts';
import { type ContainerInfo, infoOf } from '../space/place.ts';
import type { Vec3 } from '../space/vector.ts';
import { parse } from '../state/schema.ts';
import { checkFields, checkName, type Fields } from '../state/value.ts';
import type { Simulation } from './simulation.ts';

/** What a spawn, or a message that leaves the container, counts as in the agenda's budget besides being an effect. */
const heavyWork = 4;

/** What game code can do both as an entity and as a container. Everything is checked at once and done afterwards. */
export abstract class Actions {
  readonly #sim: Simulation;

  constructor(sim: Simulation) {
    this.#sim = sim;
  }

  /** The entity that undeliverable mail returns to. */
  protected abstract get sender(): string | undefined;
  /** In the scope's frame. */
  protected abstract get standpoint(): Vec3;
  /** Where, in this container, to spawn an entity that was given this position. */
  protected abstract spawnPoint(position: unknown): Vec3;

  get now(): number {
    return this.#sim.now / 1000;
  }

  get host(): string {
    return this.#sim.ports.host;
  }

  random(): number {
    return this.#sim.random();
  }

  send(to: string, name: string, payload?: unknown): undefined {
    const sim = this.#sim;
    const kind = checkId(sim.world, to, 'The recipient');
    const call = choose(kind.messages, name, `a message of ${kind.name}`);
    const checked = checkPayload(call.payload, payload, name);
    const from = this.sender;
    const sighting = sim.entities.byId.has(to) ? undefined : sim.ports.scene.find(to);
    const sighted = sighting && { at: sighting.place.key, epoch: sighting.epoch };
    if (!sim.inbox.has(to) && sim.router.isBlocked(to, sighted)) this.#refuseMail(to);
    const { tally } = sim.turns;
    tally.offspring++;
    return this.effect(() => {
      const doublings = sim.agenda.doublingsAfter(tally.offspring);
      const { payload: parsed, given } = checked;
      const message = {
        type: 'message',
        to,
        name,
        payload: parsed,
        given,
        version: kind.version,
        doublings,
        from,
      } as const;
      if (sim.inbox.has(to)) return sim.inbox.accept(message);
      sim.agenda.work += heavyWork;
      sim.router.route(message, sighted);
    }, weightOf(checked));
  }

  spawn(kindName: string, init: Fields = {}): string {
    const sim = this.#sim;
    const kind = choose(sim.world.kinds, kindName, 'a kind of entity');
    if (kind.keyed) {
      throw new SeamlineError(
        'NotAllowed',
        `${kind.name} is keyed, so it is not spawned. Send "${kind.name}:<key>" a message.`,
      );
    }
    if (sim.place.shape === 'shard') {
      throw new SeamlineError('NotAllowed', 'A keyed entity has no place to spawn in. Send a message to one that has.');
    }
    if (sim.entities.byId.size + sim.turns.spawned.length >= limits.entitiesPerContainer) {
      const message = `${sim.address} has ${limits.entitiesPerContainer} entities, which is the limit. Use smaller containers.`;
      throw new SeamlineError('LimitReached', message);
    }
    if (sim.turns.depth >= limits.spawnDepth) {
      throw new SeamlineError('LimitReached', `spawned hooks have spawned in a chain of ${limits.spawnDepth}.`);
    }
    checkFields(init, `The new ${kind.name}`, initFields);
    const id = newId(kind.name, sim.place.key, sim.now, sim.random);
    const record = newRecord(kind, id, init, this.spawnPoint(init.position));
    const { tally } = sim.turns;
    tally.offspring++;
    sim.agenda.work += heavyWork;
    this.effect(
      () => {
        const { agenda } = sim;
        const before = agenda.doublings;
        // What its `spawned` hook sends or sets carries on the chain that spawned it.
        const doublings = (agenda.doublings = agenda.doublingsAfter(tally.offspring));
        const entity = sim.admit(record);
        if (entity.pending.length > 0) entity.doublings = Math.max(entity.doublings, doublings);
        agenda.doublings = before;
      },
      sizeOf(record.state) + sizeOf(record.ownerState) + sizeOf(record.serverState),
    );
    sim.turns.spawned.push(id);
    return id;
  }

  announce(name: string, payload: unknown): undefined {
    const sim = this.#sim;
    const parsed = parse(choose(sim.world.events, name, 'an event of the world'), payload, `${name}'s payload`);
    return this.event(() => sim.ledger.afterCommit(() => sim.ports.announce(name, parsed)), parsed);
  }

  resolve(location: Location): ContainerInfo | undefined {
    const sim = this.#sim;
    const saved = readSavedLocation(location);
    const place = sim.ports.atlas.resolve(saved);
    return place
      ? infoOf(place)
      : resolveInterior(
          sim.world,
          saved,
          (id) => sim.sight.see(id) && { ...sim.sight.see(id)!, scopeKey: sim.place.scopeKey },
        );
  }

  createContainer(spec: Fields): string {
    const sim = this.#sim;
    const place = runtimeContainer(sim.ports.atlas, {
      scopeKey: sim.place.scopeKey,
      ...checkFields(spec, 'The container'),
    });
    this.#order({ type: 'createContainer', place });
    return place.id;
  }

  activate(scopeKey: string): undefined {
    return this.#order(activation(this.#sim.world, scopeKey));
  }

  discard(scopeKey: string): undefined {
    activation(this.#sim.world, scopeKey);
    return this.#order({ type: 'discard', scopeKey });
  }

  portal(name: string): PortalHandle {
    const sim = this.#sim;
    const portal = findPortal(sim.ports.atlas, sim.place.scopeKey, this.standpoint, checkName(name, 'The portal'));
    return new PortalHandle(sim, portal, (order) => {
      this.#checkOutbox(portal.place.key, portal.id);
      this.effect(() => sim.portals.submit(portal, order), sizeOf(order));
    });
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
    const { turns, agenda } = this.#sim;
    turns.expect(this);
    if (bytes > 0) {
      if (turns.tally.bytes + bytes > limits.effectBytesPerHandler) {
        const message = `One handler may send, spawn and emit ${limits.effectBytesPerHandler} bytes.`;
        throw new SeamlineError('LimitReached', message);
      }
      turns.tally.bytes += bytes;
    }
    agenda.work += 1 + (bytes >> 10);
    return turns.effect(this, effect);
  }

  /** A tick's events leave in one packet. */
  protected event(effect: () => void, payload: unknown): undefined {
    const { turns, events, tick, address } = this.#sim;
    const bytes = weightOf({ payload });
    if (events.tick !== tick) Object.assign(events, { tick, bytes: 0 });
    if (events.bytes + turns.tally.eventBytes + bytes > limits.eventBytesPerTick) {
      const message = `${quote(address)} may emit and announce ${limits.eventBytesPerTick} bytes in a tick.`;
      throw new SeamlineError('LimitReached', message);
    }
    this.effect(() => {
      events.bytes += bytes;
      effect();
    }, bytes);
    turns.tally.eventBytes += bytes;
  }

  #checkOutbox(key: ActorKey, receiver: string): void {
    if (this.#sim.post.isFull(key)) this.#refuseMail(receiver);
  }

  #refuseMail(receiver: string): never {
    const message = `${quote(this.#sim.address)} has too much undelivered mail on the way to ${quote(receiver)}. The limit is ${limits.outboxLetters} letters or ${limits.outboxBytes} bytes.`;
    throw new SeamlineError('LimitReached', message);
  }

  #order(order: MeshOrder): undefined {
    this.#checkOutbox(coordinatorKey, 'mesh');
    return this.effect(() => this.#sim.post.write(coordinatorKey, order), sizeOf(order));
  }
}
