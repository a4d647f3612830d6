import { choose, messageOf, SeamlineError } from '../runtime/base/error.ts';
import { freeze, seal } from '../runtime/base/value.ts';
import type { NearbyPortal, PortalWindow } from '../runtime/interest/windows.ts';
import type { Frame as Pose } from '../runtime/math/frame.ts';
import { identity, zero } from '../runtime/math/vector.ts';
import { resolveInterior } from '../runtime/schema/interior.ts';
import { cellIn } from '../runtime/schema/land.ts';
import { type ContainerInfo, infoOf, type Location, readSavedLocation, resolveIn } from '../runtime/schema/location.ts';
import type { WorldModel } from '../runtime/schema/model.ts';
import { outOfDate, pageContractOf, pageMisfit } from '../runtime/schema/page-contract.ts';
import { parse } from '../runtime/schema/validate.ts';
import type { Frame } from '../transport/wire/frame-reader.ts';
import type { Notice } from '../transport/wire/play-protocol.ts';
import { ClientConnection, type Closure } from './client-connection.ts';
import { Commands } from './commands.ts';
import { sizeOf } from './controls.ts';
import type { DrawnCells } from './drawn-cells.ts';
import { Listeners, type Off, safely } from './listeners.ts';
import { LocalPlayer } from './local-player.ts';
import { MeshClock } from './mesh-clock.ts';
import type { Platform } from './platform.ts';
import type { PredictionListener } from './prediction/predictor.ts';
import type { Stepper } from './prediction/stepper.ts';
import type { LiveReplica } from './replica.ts';
import { Replicas } from './replicas.ts';
import { Timeline } from './timeline.ts';
import type { ClientStatus, ConnectOptions } from './types.ts';

const outside: ContainerInfo = { id: '', scopeKey: '', center: zero, size: zero };

/** Remembers whether anyone has asked for its result, so that a failure which nobody awaits is still reported. */
class Reply extends Promise<unknown> {
  isAwaited = false;

  // oxlint-disable-next-line unicorn/no-thenable -- it is a promise
  override then<A = unknown, B = never>(
    done?: ((value: unknown) => A | PromiseLike<A>) | null,
    failed?: ((reason: unknown) => B | PromiseLike<B>) | null,
  ): Promise<A | B> {
    this.isAwaited = true;
    return super.then(done, failed);
  }
}

/** One player's connection to a world. types.ts has its types and its contract. */
export class LiveClient {
  identity = '';
  status: ClientStatus = 'reconnecting';
  speed = 1;
  readonly closed: Promise<Closure>;
  /** Resolves with the first frame that has the pawn. */
  readonly ready: Promise<void>;
  readonly #world: WorldModel;
  readonly #platform: Platform;
  readonly #options: ConnectOptions;
  readonly #listeners = new Listeners();
  readonly #timeline: Timeline;
  readonly #clock = new MeshClock(() => this.#platform.now());
  readonly #replicas: Replicas;
  readonly #commands: Commands;
  readonly #connection: ClientConnection;
  readonly #localPlayer: LocalPlayer;
  readonly #cells: DrawnCells | undefined;
  readonly #predictsCharacter: boolean;
  #isLeaving = false;

  constructor(
    world: WorldModel,
    options: ConnectOptions,
    platform: Platform,
    stepper: Stepper | undefined,
    cells: DrawnCells | undefined,
  ) {
    const { url, token, timeoutSeconds, interpolationMs = Math.max(100, 2000 / world.tickRate) } = options;
    this.#world = world;
    this.#platform = platform;
    this.#options = options;
    this.#timeline = new Timeline(world.tickRate, interpolationMs, () => platform.now());
    const prediction: PredictionListener = {
      crossed: (crossing) => this.#replicas.announceCrossing(this.me, crossing),
      corrected: (metres) => this.#listeners.emit('correction', metres),
    };
    this.#localPlayer = new LocalPlayer(world, platform, this.#timeline, () => this.#connection, stepper, prediction);
    this.#replicas = new Replicas(world, this.#timeline, this.#listeners, this.#localPlayer);
    this.#predictsCharacter = stepper?.colliders !== undefined;
    this.#cells = cells;
    cells?.start(
      () => (this.status === 'playing' ? this : undefined),
      (error) => this.#report(error),
    );
    this.#commands = new Commands(
      (message) => this.#connection.send(message),
      () => platform.now(),
    );
    this.closed = new Promise((resolve) => this.#listeners.on('closed', resolve));
    this.ready = new Promise((resolve, reject) => {
      const off = this.onStatus((status) => {
        if (status !== 'playing') return;
        off();
        this.#connection.arrived();
        resolve();
        // By then, whoever awaits `connect` has gone on, and has added their listeners.
        platform.setTimeout(() => {
          this.#replicas.startDelivering();
          void this.#loadFirstScope();
        }, 1);
      });
      void this.closed.then(({ reason, message }) =>
        reject(new SeamlineError(reason === 'Unreachable' ? 'Timeout' : 'Refused', message, { cause: reason })),
      );
    });
    this.#connection = new ClientConnection(
      platform,
      { urls: [url].flat(), token, timeoutSeconds, onQueue: options.onQueue, contract: pageContractOf(world).digest },
      {
        receive: (message) => this.#receive(message),
        confirmed: () => this.#commands.confirmed,
        interrupted: () => this.#setStatus('reconnecting'),
        ended: (closure) => this.#end(closure),
      },
    );
    this.#connection.start();
  }

  get me(): LiveReplica {
    return this.#replicas.me!;
  }

  get token(): string | undefined {
    return this.#connection.guestToken;
  }

  get tick(): number {
    return this.#timeline.tick;
  }

  get now(): number {
    return this.#clock.now / 1000;
  }

  get windows(): readonly PortalWindow[] {
    return this.#replicas.windows;
  }

  get portals(): readonly NearbyPortal[] {
    return this.#replicas.portals;
  }

  input(input: unknown): void {
    this.#localPlayer.setInput(input);
  }

  command(name: string, payload?: unknown): Promise<unknown> {
    const reply = new Reply((resolve) => {
      if (this.status === 'closed' || this.#isLeaving)
        throw new SeamlineError('Stopped', `${name} cannot be sent: the client has closed.`);
      const { pawn } = this.#world;
      parse(choose(pawn!.commands, name, `a command of ${pawn!.name}`).payload, payload, `${name}'s payload`);
      const sealed = seal(payload, 'payload');
      resolve(this.#commands.add(name, sealed, sizeOf(sealed, `${name}'s payload`), this.#timeline.shown));
    });
    this.#flush();
    const judge = (error: SeamlineError): unknown => reply.isAwaited || this.status === 'closed' || this.#report(error);
    // `await` subscribes a moment late, so an immediate failure is given that moment.
    void Promise.prototype.then.call(reply, undefined, (error) => this.#platform.setTimeout(() => judge(error), 0));
    return reply;
  }

  all(kind: string): LiveReplica[] {
    this.#checkKind(kind);
    return [...this.#replicas.byId.values()].filter((replica) => replica.kind === kind);
  }

  get(id: string): LiveReplica | undefined {
    return this.#replicas.byId.get(id);
  }

  onEnter(kind: string, callback: (replica: LiveReplica) => unknown): Off {
    // Called from another callback, this finds entities whose own announcement is still to come.
    const greeted = new WeakSet<LiveReplica>();
    const greet = (replica: LiveReplica): void => {
      if (greeted.has(replica)) return;
      greeted.add(replica);
      const undo = callback(replica);
      const off = replica.listeners.on('leave', () => {
        off();
        greeted.delete(replica);
        if (typeof undo === 'function') undo();
      });
    };
    for (const replica of this.all(kind)) safely(() => greet(replica));
    return this.#listeners.on(`enter ${kind}`, greet);
  }

  onChange(kind: string, callback: () => void): Off {
    return this.#listeners.on(`change ${this.#checkKind(kind)}`, callback);
  }

  onLeave(kind: string, callback: () => void): Off {
    return this.#listeners.on(`leave ${this.#checkKind(kind)}`, callback);
  }

  onCell(callback: () => void, options: unknown = {}): Off {
    if (!this.#cells)
      throw new SeamlineError('NotAllowed', 'onCell tells of endless land, and the world has none. Give it `endless`.');
    return this.#cells.watch(callback, options);
  }

  onCrossed(callback: () => void): Off {
    return this.#listeners.on('crossed', callback);
  }

  onPortals(callback: () => void): Off {
    return this.#listeners.on('portals', callback);
  }

  onWindows(callback: () => void): Off {
    return this.#listeners.on('windows', callback);
  }

  on(name: string, callback: () => void): Off {
    choose(this.#world.events, name, 'an event of the world');
    return this.#listeners.on(`announce ${name}`, callback);
  }

  onFrame(callback: () => void): Off {
    return this.#listeners.on('frame', callback);
  }

  onStatus(callback: (status: ClientStatus) => void): Off {
    return this.#listeners.on('status', callback);
  }

  onSpeed(callback: () => void): Off {
    return this.#listeners.on('speed', callback);
  }

  onCorrection(callback: () => void): Off {
    return this.#listeners.on('correction', callback);
  }

  onError(callback: () => void): Off {
    return this.#listeners.on('error', callback);
  }

  scopePose(scopeKey: string): Pose | undefined {
    if (scopeKey === this.me.scopeKey) return { origin: zero, rotation: identity };
    return this.windows.find((window) => window.scopeKey === scopeKey)?.pose;
  }

  resolve(given: Location): ContainerInfo | undefined {
    const location = readSavedLocation(given);
    const id = location.containerId;
    const known =
      id === ''
        ? outside
        : (this.#replicas.containers.get(id) ?? this.#world.containers.get(id) ?? cellIn(this.#world, location));
    return known
      ? resolveIn(infoOf(known), location)
      : resolveInterior(this.#world, location, (other) => this.get(other));
  }

  async logout(): Promise<void> {
    this.#isLeaving = true;
    this.#flush();
    await this.closed;
  }

  close(): void {
    this.#connection.end({ reason: 'Closed', message: 'The client was closed.' });
  }

  #receive(message: Frame | Notice): void {
    if (message.type === 'frame') {
      this.#clock.hear((message.tick * 1000) / this.#world.tickRate);
      this.#replicas.apply(message);
      if (this.#replicas.byId.has(this.me.id) && this.#connection.isWelcome) this.#setStatus('playing');
      this.#listeners.emit('frame', message.tick);
      if (!this.#commands.isEmpty) this.#flush();
    } else if (message.type === 'welcome') {
      this.#welcome(message);
    } else if (message.type === 'contract') {
      const misfit = pageMisfit(pageContractOf(this.#world).terms, message.terms, this.#predictsCharacter);
      if (misfit) this.#connection.end({ reason: 'Incompatible', message: outOfDate(misfit) });
    } else if (message.type === 'done') {
      this.#commands.settle(message.outcomes);
      this.#flush();
    } else if (message.type === 'lost') {
      const error = this.#commands.lost(message.first, message.last);
      if (error) this.#report(error);
    } else if (message.type === 'announce') {
      this.#replicas.deliver(() => this.#listeners.emit(`announce ${message.name}`, freeze(message.payload)));
    } else if (message.type === 'warm') {
      void this.#warm(message);
    } else if (message.type === 'pong') {
      if (message.time) this.#clock.hear(message.time, message.sentAt);
      this.#localPlayer.pong(message.sentAt);
    } else if (message.type === 'speed') {
      this.#setSpeed(message.speed);
    } else if (message.type === 'badInput') {
      this.#report(new SeamlineError('BadValue', message.message));
    }
  }

  #welcome({ identity: name, pawn, tickRate }: Extract<Notice, { type: 'welcome' }>): void {
    if (tickRate !== this.#world.tickRate) {
      const message = `The server's world ticks at ${tickRate} Hz, and this client's at ${this.#world.tickRate}. Reload the page.`;
      return this.#connection.end({ reason: 'Incompatible', message });
    }
    this.identity = name;
    this.#setSpeed(1);
    this.#localPlayer.restart();
    this.#replicas.restart(pawn);
    this.#commands.rewind();
    this.#flush();
  }

  #setSpeed(speed: number): void {
    if (speed !== this.speed) this.#listeners.emit('speed', (this.speed = speed));
  }

  #flush(): void {
    if (!this.#connection.isWelcome) return;
    this.#commands.flush();
    if (this.#isLeaving && this.#commands.isEmpty) this.#connection.send(['logout']);
  }

  async #warm({ request, scopeKey, template }: Extract<Notice, { type: 'warm' }>): Promise<void> {
    const { socketNumber } = this.#connection;
    let trouble: string | undefined;
    try {
      await this.#options.loadContent?.({ scopeKey, template });
    } catch (error) {
      trouble = messageOf(error).slice(0, 300);
    }
    if (socketNumber === this.#connection.socketNumber)
      this.#connection.send(trouble === undefined ? ['warm', request] : ['warm', request, trouble]);
  }

  /** A pawn that logs in where it left off has come by no portal or teleport that would load its scope. */
  async #loadFirstScope(): Promise<void> {
    const { scopeKey } = this.me;
    const template = [...this.#world.templates.keys()].find((name) => scopeKey.startsWith(`${name}/`)) ?? null;
    try {
      if (scopeKey !== '') await this.#options.loadContent?.({ scopeKey, template });
    } catch (cause) {
      this.#report(new SeamlineError('HandlerFailed', `loadContent failed: ${messageOf(cause)}`, { cause }));
    }
  }

  #checkKind(kind: string): string {
    return choose(this.#world.kinds, kind, 'a kind of entity').name;
  }

  #report(error: SeamlineError): void {
    if (this.#listeners.has('error')) this.#listeners.emit('error', error);
    else console.error(error);
  }

  #setStatus(status: ClientStatus): void {
    if (status === this.status) return;
    this.status = status;
    this.#listeners.emit('status', status);
  }

  #end(closure: Closure): void {
    this.#localPlayer.stop();
    this.#cells?.stop();
    this.#commands.abandon(closure.message);
    this.#setStatus('closed');
    this.#listeners.emit('closed', closure);
  }
}
