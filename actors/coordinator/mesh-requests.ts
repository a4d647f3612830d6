import { type ActorKey, containerKey, isPieceKey, pathOf, pieceKey } from '../../runtime/base/actor-key.ts';
import { attempt, choices, type Outcome, quote, SeamlineError } from '../../runtime/base/error.ts';
import { checkFields, isFields } from '../../runtime/base/value.ts';
import type { Table } from '../../runtime/durable/ledger.ts';
import { answerOnce, type Answers } from '../../runtime/messaging/answers.ts';
import type { ContainerStatus, MeshStatus, ScopeStatus } from '../../runtime/schema/status.ts';
import { unknownMessage } from '../../runtime/simulation/requests.ts';
import type { Answer, Ask } from '../../runtime/simulation/signal.ts';
import { cellKeyOf } from '../../runtime/topology/cells.ts';
import { activation, checkRoom, type Layout, removal, runtimeContainer } from '../../runtime/topology/orders.ts';
import { isComputed } from '../../runtime/topology/places.ts';
import { boundsAt, parsePieceName } from '../../runtime/topology/quadtree.ts';
import { sharedSheet } from '../../runtime/topology/rows.ts';
import { readKeys, rotated, writeKeys } from '../../runtime/topology/signing-keys.ts';
import type { HostContext } from '../shared/host-context.ts';
import type { Leadership } from './leadership.ts';

export type RequestsContext = Pick<
  HostContext,
  'id' | 'name' | 'game' | 'detector' | 'placement' | 'time' | 'releases' | 'entropy' | 'capacity' | 'site'
>;

/** Answers scripts' asks to the mesh and to its instances. */
export class MeshRequests {
  readonly #meta: Table<'answers', Answers>;

  constructor(
    private readonly context: RequestsContext,
    private readonly leader: Leadership,
  ) {
    this.#meta = leader.ledger.table('meta');
  }

  /** Answers once the tables have the instance or the container that the ask is about. */
  serve(ask: Ask, reply: (answer: Answer) => void): void {
    const { archive } = this.leader;
    const { address, payload } = ask;
    if (address.type === 'session') return this.leader.erasures.serve(ask, (outcome) => reply({ outcome }));
    const about = isFields(payload) && address.type === 'mesh' ? payload : {};
    const name = address.type === 'container' || address.type === 'portal' ? address.name : about.container;
    const id = typeof name === 'string' ? parsePieceName(name).id : '';
    const scopeKey = address.type === 'scope' ? address.name : about.scopeKey;
    const answer = (): void => reply(this.#answer(ask));
    if (/^(#land-)?rt_/.test(id)) archive.withKey(cellKeyOf(id) ?? containerKey(id), answer, true);
    else archive.withScope(typeof scopeKey === 'string' ? scopeKey : sharedSheet, answer, true);
  }

  get #layout(): Layout {
    const { tables, isFull } = this.leader;
    return {
      isFull,
      hasScope: (scopeKey) => tables.partsOf(scopeKey).length > 0,
      byId: (id) => tables.placeOf(tables.keyOf(id) ?? ''),
    };
  }

  #answer(ask: Ask): Answer {
    const { address, name } = ask;
    if (address.type === 'container' || address.type === 'portal') {
      const key = attempt(() => this.#keyOf(address.name));
      return key.error ? { outcome: key } : { next: { at: key.value as ActorKey, epoch: 1 } };
    }
    const work = (): Outcome =>
      attempt(() => (address.type === 'scope' ? this.#askScope(address.name, name) : this.#askMesh(ask)));
    if (name === 'sys.describe') return { outcome: work() };
    const answers = this.#meta.get('answers') ?? {};
    this.#meta.set('answers', answers);
    return { outcome: answerOnce(answers, ask.ticket, this.context.time.now(), work) };
  }

  #askMesh({ name, payload }: Ask): unknown {
    const { time } = this.context;
    const { tables, planner, quarantine, splitter } = this.leader;
    if (name === 'sys.describe') return this.#status();
    if (name === 'sys.createContainer') {
      const place = runtimeContainer(this.#layout, payload);
      this.leader.orders.obey({ type: 'createContainer', place });
      return { id: place.id };
    }
    if (name === 'sys.removeContainer') {
      const { container } = checkFields(payload, 'The payload', ['container']);
      this.#keyOf(container);
      return this.leader.orders.obey(removal(this.#layout, container));
    }
    if (name === 'sys.rotateKey') {
      const keys = rotated(readKeys(tables.secrets), payload, this.context.entropy, this.leader.runTime.now);
      return writeKeys(tables.secrets, keys);
    }
    if (name === 'sys.release')
      return quarantine.unquarantine(this.#keyOf(checkFields(payload, 'The payload', ['container']).container));
    if (name === 'sys.split' || name === 'sys.merge') {
      const key = this.#keyOf(checkFields(payload, 'The payload', ['container']).container);
      return name === 'sys.split' ? splitter.orderSplit(key, time.now()) : splitter.orderMerge(key, time.now());
    }
    if (name === 'sys.allowSplit') {
      const { container, allow } = checkFields(payload, 'The payload', ['container', 'allow']);
      if (allow !== null && typeof allow !== 'boolean')
        throw new SeamlineError('BadValue', `allow must be true, false or null, but it is ${quote(allow)}.`);
      return splitter.allow(this.#keyOf(container), allow, time.now());
    }
    if (name !== 'sys.move')
      throw unknownMessage(name, 'the mesh', [
        'sys.describe',
        'sys.createContainer',
        'sys.removeContainer',
        'sys.move',
        'sys.release',
        'sys.split',
        'sys.merge',
        'sys.allowSplit',
        'sys.rotateKey',
      ]);
    const { container, host } = checkFields(payload, 'The payload', ['container', 'host']);
    const key = this.#keyOf(container);
    const { workers } = planner;
    const target = workers.findLast((beat) => beat.name === host);
    if (!target) {
      const known = choices(workers.map((beat) => beat.name));
      throw new SeamlineError('NotFound', `${quote(host)} is not a serving worker. ${known}`);
    }
    if (tables.quarantined.has(key))
      throw new SeamlineError('Quarantined', `${quote(container)} is quarantined. Send sys.release first.`);
    if (this.leader.archive.isClosing(tables.sheetOf(key)))
      throw new SeamlineError('NotFound', `${quote(container)} is in an instance that was discarded.`);
    planner.order(key, target.id, time.now());
    return this.leader.wake(key);
  }

  #askScope(scopeKey: string, name: string): unknown {
    const order = activation(this.context.game.world, scopeKey);
    if (name === 'sys.activate') {
      if (!this.leader.scopes.has(scopeKey)) checkRoom(this.#layout);
      this.leader.orders.obey(order);
    } else if (name === 'sys.discard') {
      this.leader.orders.obey({ type: 'discard', scopeKey });
    } else if (name !== 'sys.describe') {
      throw unknownMessage(name, 'a scope', ['sys.describe', 'sys.activate', 'sys.discard']);
    }
    return this.#scopeStatus(scopeKey);
  }

  #keyOf(id: unknown): ActorKey {
    const key = typeof id === 'string' && this.leader.tables.keyOf(id);
    if (key) return key;
    const known = choices(this.context.game.world.containers.keys());
    throw new SeamlineError('NotFound', `There is no container ${quote(id)}. ${known}`);
  }

  #scopeStatus(scopeKey: string): ScopeStatus {
    const { tables, scopes } = this.leader;
    return {
      scopeKey,
      state: scopes.stateOf(scopeKey),
      discarded: tables.scopes.get(scopeKey)?.discarded === true,
      containers: tables.partsOf(scopeKey).map((key) => this.#containerStatus(key)),
    };
  }

  #containerStatus(key: ActorKey): ContainerStatus {
    const pieces = this.leader.splitter.piecesOf(key);
    return {
      ...this.#statusOf(key),
      pieces: pieces.map(({ path, phase }) => ({ ...this.#statusOf(pieceKey(key, path)), phase })),
    };
  }

  #statusOf(key: ActorKey): Omit<ContainerStatus, 'pieces'> {
    const { tables, planner } = this.leader;
    const row = tables.placeOf(key)!;
    const { scopeKey = '', part = null } = row;
    const { center, size } = boundsAt(row, pathOf(key));
    const { state, host, epoch, quarantine } = tables.leaseOf(key);
    return {
      id: tables.nameOf(key),
      scopeKey,
      part,
      center,
      size,
      host: (host && this.context.detector.beatOf(host)?.name) ?? null,
      state: planner.isUp(key) ? 'Running' : state === 'Owned' ? 'Starting' : state,
      epoch,
      cost: Math.round(planner.costOf(key) * 10) / 10,
      problem: quarantine?.reason ?? null,
    };
  }

  /** Retired instances, and the containers with no box, are left out while they are unloaded. */
  #status(): MeshStatus {
    const { tables, scopes } = this.leader;
    const { detector, id, releases } = this.context;
    const isListed = (key: ActorKey): boolean => {
      const { size, removed } = tables.places.get(key)!;
      const isMinor = size[0] === 0 || removed || tables.instanceOf(key) !== undefined;
      return !isMinor || tables.owned.has(key) || tables.quarantined.has(key) || tables.splits.rows.has(key);
    };
    // A piece is shown with its whole. One that was merged is loaded now and then, as the home of those born in it.
    const isShown = (key: ActorKey): boolean =>
      isComputed(key) && (!isPieceKey(key) || (tables.quarantined.has(key) && !tables.isListedPiece(key)));
    const live = [...tables.owned.keys(), ...tables.quarantined.keys(), ...tables.splits.rows.keys()];
    const computed = [...new Set(live)].filter(isShown);
    return {
      coordinator: this.context.name,
      release: releases.own.id,
      patch: this.leader.patching.status,
      hosts: [...detector.alive, ...releases.others.alive].map(({ name, roles, state, release, clients, ...beat }) => ({
        name,
        roles,
        state: beat.standby ? 'Standby' : state,
        release,
        clients,
        load: beat.usage.load,
        speed: beat.usage.speed,
        queued: beat.usage.queued,
        cluster: beat.site.cluster ?? null,
        leading: beat.id === id,
        containers: tables.heldBy.get(beat.id)?.size ?? 0,
      })),
      containers: [...[...tables.places.rows.keys()].filter(isListed), ...computed].map((key) =>
        this.#containerStatus(key),
      ),
      isFull: this.context.capacity.room.isFull,
      wantedHosts: this.context.capacity.room.wantedHosts,
      journalCluster: this.context.site?.().journals ?? null,
      unpopulated: this.leader.populator.backlog,
      instances: [...tables.scopes.rows.keys()]
        .map((scopeKey) => ({ scopeKey, state: scopes.stateOf(scopeKey) }))
        .filter(({ state }) => state !== 'Retired'),
    };
  }
}
