import { checkId, newId } from '../entity/id.ts';
import { initFields, newRecord } from '../entity/record.ts';
import { choose, quote, SeamlineError } from '../error.ts';
import { limits } from '../limits.ts';
import { type Location, readSavedLocation } from '../location/location.ts';
import { coordinatorKey } from '../mail/actor-key.ts';
import type { MeshOrder } from '../mail/letter.ts';
import { activation, runtimeContainer } from '../placement/orders.ts';
import { PortalHandle } from '../portal/handle.ts';
import { findPortal } from '../portal/lookup.ts';
import { resolveInterior } from '../space/interior.ts';
import { type ContainerInfo, infoOf } from '../space/place.ts';
import type { Vec3 } from '../space/vector.ts';
import { parse } from '../state/schema.ts';
import { checkFields, checkName, type Fields } from '../state/value.ts';
import type { Simulation } from './simulation.ts';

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
    const parsed = parse(call.payload, payload, `${name}'s payload`);
    const from = this.sender;
    this.checkOutbox();
    return this.effect(() => {
      const sighting = sim.ports.scene.find(to);
      const sighted = sighting && { at: sighting.place.key, epoch: sighting.epoch };
      sim.router.route({ type: 'message', to, name, payload: parsed, from }, sighted);
    });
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
    this.effect(() => void sim.admit(record));
    sim.turns.spawned.push(id);
    return id;
  }

  announce(name: string, payload: unknown): undefined {
    const sim = this.#sim;
    const parsed = parse(choose(sim.world.events, name, 'an event of the world'), payload, `${name}'s payload`);
    return this.effect(() => sim.ledger.afterCommit(() => sim.ports.announce(name, parsed)));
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
      this.checkOutbox();
      this.effect(() => sim.portals.submit(portal, order));
    });
  }

  open(
    portal: string,
    link: { readonly party: string; readonly members?: readonly string[] },
  ): ReturnType<PortalHandle['open']> {
    checkFields(link, 'The link', ['party', 'members']);
    return this.portal(portal).open(link.party, link.members);
  }

  close(portal: string, link: { readonly party: string }): undefined {
    checkFields(link, 'The link', ['party']);
    this.portal(portal).close(link.party);
  }

  protected effect(effect: () => void): undefined {
    return this.#sim.turns.effect(this, effect);
  }

  protected checkOutbox(): void {
    if (!this.#sim.post.isFull(coordinatorKey)) return;
    const message = `${quote(this.#sim.address)} has ${limits.outboxLetters} letters that are not yet delivered.`;
    throw new SeamlineError('LimitReached', message);
  }

  #order(order: MeshOrder): undefined {
    this.checkOutbox();
    return this.effect(() => this.#sim.post.write(coordinatorKey, order));
  }
}
