import type { ActorKey } from '../../runtime/base/actor-key.ts';
import { diff } from '../../runtime/base/patch.ts';
import type { Sight, Spot } from '../../runtime/entity/sight.ts';
import { FrameOpType } from '../../runtime/interest/frame-op.ts';
import { reachOf, staticRangeOf } from '../../runtime/interest/reach.ts';
import { View } from '../../runtime/interest/view.ts';
import type { Viewpoint } from '../../runtime/interest/viewpoint.ts';
import {
  type NearbyPortal,
  nearbyPortals,
  type OpenWindow,
  shutFaces,
  streamsBehind,
  windowsFor,
} from '../../runtime/interest/windows.ts';
import type { Vec3 } from '../../runtime/math/vector.ts';
import type { Replica } from '../../runtime/replication/replica.ts';
import { otherOf } from '../../runtime/simulation/proximity-query.ts';
import { type Face, inWindow, windowReach } from '../../runtime/topology/face.ts';
import { unknownLag } from '../../transport/wire/play-protocol.ts';
import type { HostContext, Replication } from '../shared/host-context.ts';
import type { SubscriptionSet } from '../shared/stream-subscriptions.ts';
import type { PlayerConnection } from './player-connection.ts';
import type { Tracker } from './tracker.ts';
import { Vicinity } from './vicinity.ts';
import { WatchList } from './watch-list.ts';

export type ViewerContext = Pick<Replication, 'replicas' | 'subscriptions' | 'frames' | 'observers' | 'recut'> &
  Pick<HostContext, 'game' | 'clock' | 'meter' | 'reportError' | 'placement' | 'loop'> & {
    readonly tracker: Tracker;
  };

const surveysPerSecond = 5;
/** Clients that are surveyed in one tick share the replica store's index, and find it in the cache. More are spread over ticks. */
const clientsPerBatch = 128;

/** What one client sees: the streams that it needs, its windows through portals, and its frames. */
export class Viewer {
  /** Rises each time that the whole view has been worked out, and all of that sent. */
  surveys = 0;
  readonly watchList: WatchList;
  readonly #view: View;
  readonly #aroundPawn: Vicinity;
  #aroundViewpoint: Vicinity | undefined;
  readonly #subscriptions: SubscriptionSet;
  readonly #stopListening: () => void;
  readonly #surveyTicks: number;
  readonly #phase: number;
  readonly #predictsStatics: boolean;
  #sought: readonly ActorKey[] = [];
  #extra: readonly ActorKey[] = [];
  #hasBlindWindow = false;
  #windows: readonly OpenWindow[] = [];
  #shownPortals: readonly (readonly unknown[])[] = [[], []];
  #nearby: { readonly faces?: readonly Face[]; readonly portals: readonly NearbyPortal[] } = { portals: [] };
  #replica: Replica | undefined;
  #linkChanges = 0;
  #lastTick = 0;
  /** Frames since the survey whose findings are still being sent. */
  #surveyAge: number | undefined;
  #creditBytes: number;
  /** Once it is closed, its number in the observer index may be another client's. */
  #isClosed = false;

  constructor(
    private readonly context: ViewerContext,
    private readonly pawn: string,
    readonly identity: string,
    private readonly connection: PlayerConnection,
  ) {
    const { world } = context.game;
    this.#view = new View(context.observers, (replica) => this.#maySee(replica));
    this.watchList = new WatchList(context.tracker);
    this.#aroundPawn = new Vicinity(context);
    this.#subscriptions = context.subscriptions.list('see');
    this.#surveyTicks = Math.round(world.tickRate / surveysPerSecond);
    this.#phase = Math.floor(this.#view.number / clientsPerBatch);
    this.#predictsStatics = staticRangeOf(world) > 0;
    this.#creditBytes = world.interest.bytesPerSecond;
    this.#stopListening = context.recut.listen(() => this.#followPieces());
  }

  get heldCount(): number {
    return this.#view.size;
  }

  get isSynced(): boolean {
    for (const key of this.#subscriptions.keys) if (!this.context.replicas.streams.get(key)?.synced) return false;
    return true;
  }

  /** Watches where the pawn is or may be, and what is around it if it has been seen. */
  seek(containers: readonly ActorKey[]): void {
    const { replicas, clock } = this.context;
    const replica = replicas.find(this.pawn);
    // As last heard. With no frames being written, nothing has halted the tracks of a stream that fell silent.
    const heardAt =
      replica && ((!replica.isLost && replicas.streams.get(replica.place.key)?.tick) || replica.track.tick);
    const replanned = replica && this.#replan(replica, replica.positionAt(heardAt!), clock.now());
    if (!replanned && !diff(this.#sought, containers)) return;
    this.#sought = containers;
    this.#watch();
  }

  /** Watches more streams, for links that the client is getting ready for. */
  alsoWatch(containers: readonly ActorKey[]): void {
    if (!diff(this.#extra, containers)) return;
    this.#extra = containers;
    this.#watch();
  }

  setSight(sight: Sight | undefined): void {
    if (!this.watchList.set(sight)) return;
    this.#view.relevance.watched = this.watchList.ids;
    this.#lastTick = 0;
  }

  /** Has the next frame work out the whole view. Returns the count of surveys so far. */
  surveySoon(): number {
    this.#lastTick = 0;
    this.#surveyAge = undefined;
    return this.surveys;
  }

  /** In place of a frame, before the client is welcome. Its pawn's events are kept for it. */
  wait(tick: number, replica: Replica | undefined): void {
    this.#follow(replica);
    this.#view.hold(tick);
  }

  frame(tick: number, now: number, replica: Replica | undefined): void {
    const { replicas, game, frames, observers } = this.context;
    const { bytesPerSecond } = game.world.interest;
    const hasMoved =
      replica !== this.#replica &&
      (!this.#replica ||
        replica?.carrier !== this.#replica.carrier ||
        replica?.arrival !== undefined ||
        replica?.place.layer !== this.#replica.place.layer);
    const linksChanged = this.#linkChanges !== replicas.linkChanges && this.#aroundPawn.faces.length > 0;
    const isSurvey =
      hasMoved ||
      linksChanged ||
      tick !== this.#lastTick + 1 ||
      (observers.beat + this.#phase) % this.#surveyTicks === 0;
    // A skipped frame leaves nothing queued: the next one is worked out from what the client was last sent.
    if (this.#isClosed || this.connection.isStalled(now)) return;
    const { flow } = this.connection;
    frames.begin(tick);
    if (this.#surveyAge !== undefined) this.#surveyAge++;
    if (flow.isFull) {
      this.wait(tick, replica);
      return this.#send(tick, unknownLag);
    }
    this.#lastTick = tick;
    this.#replica = replica;
    this.#linkChanges = replicas.linkChanges;
    this.#creditBytes = Math.min(bytesPerSecond, this.#creditBytes + bytesPerSecond / game.world.tickRate);

    if (isSurvey && replica) this.#look(replica, tick, now);
    this.#follow(replica);
    this.#view.write(tick, isSurvey, Math.min(this.#creditBytes, flow.room));
    if (isSurvey) this.#surveyAge ??= 0;
    if (this.#surveyAge !== undefined && this.#view.backlog <= this.#surveyAge) {
      this.#surveyAge = undefined;
      this.surveys++;
    }
    this.#send(tick, this.#pawnLag(tick));
  }

  close(): void {
    this.#isClosed = true;
    this.#stopListening();
    this.#subscriptions.clear();
    this.watchList.set(undefined);
    this.#view.close();
  }

  #follow(pawn: Replica | undefined): void {
    const { relevance } = this.#view;
    relevance.pawnSlot = pawn ? pawn.slot : -1;
    relevance.carrierSlot = (pawn?.carrier ? this.context.replicas.find(pawn.carrier)?.slot : undefined) ?? -1;
  }

  #send(tick: number, lag: number): void {
    const { frames, meter } = this.context;
    if (this.surveys === 0) frames.note([FrameOpType.partial]);
    const frame = frames.finish(tick, lag);
    this.connection.stage(frame);
    this.#creditBytes -= frame.length;
    meter.frame?.(frame.length, this.#view.size);
  }

  /** How many ticks before this frame's the pawn's track was last known to be true. */
  #pawnLag(tick: number): number {
    const { replicas } = this.context;
    const pawn = this.#replica;
    const stream = pawn && replicas.streams.get(pawn.place.key);
    if (!stream || pawn.track !== pawn.told || (pawn.isLost && pawn.leftAtTick === undefined)) return unknownLag;
    // A stream with no motion says nothing, and a start could be in a packet that is on its way.
    const known = pawn.leftAtTick ?? (stream.moving || !stream.synced ? stream.tick : Math.max(stream.tick, tick - 2));
    return Math.max(0, Math.min(unknownLag, tick - known));
  }

  #look(pawn: Replica, tick: number, now: number): void {
    const { replicas, placement, game, frames } = this.context;
    const eye = pawn.positionAt(tick);
    let replanned = this.#replan(pawn, eye, now);
    const spot = this.#spectated(tick);
    if (spot)
      replanned =
        (this.#aroundViewpoint ??= new Vicinity(this.context)).replan(spot.scopeKey, spot.position, now) || replanned;
    else if (this.#aroundViewpoint) [this.#aroundViewpoint, replanned] = [undefined, true];
    const center = spot?.position ?? eye;
    const layer = spot ? placement.layerOf(spot.scopeKey) : pawn.place.layer;
    const own: Viewpoint = { layer, eye: center, center, radius: game.world.interest.viewRadius };
    this.#showPortals(eye);
    if (this.#aroundPawn.faces.length > 0 || this.#shownPortals.some(({ length }) => length > 0)) {
      this.#windows = windowsFor(replicas, this.#aroundPawn.faces, this.pawn, eye);
      const shown = this.#windows.map((window) => window.shown);
      const shut = game.world.pawn!.move ? shutFaces(this.#aroundPawn.faces, shown, eye) : [];
      if (diff(this.#shownPortals, [shown, shut])) {
        this.#shownPortals = [shown, shut];
        frames.note([FrameOpType.windows, shown, shut]);
        replanned = true;
      }
    }
    const through = this.#windows.map(
      ({ exit, eye: carried }): Viewpoint => ({
        layer: placement.layerOf(exit.scopeKey),
        eye: carried,
        center: exit.frame.origin,
        radius: windowReach(exit.portal.spec),
        contains: (point) => inWindow(exit, point),
      }),
    );
    if (this.#predictsStatics) this.#view.relevance.reach = reachOf(game.world, pawn, eye, spot !== undefined);
    this.#view.relevance.viewpoints = spot ? [own] : [own, ...through];
    // What is behind a window may be an instance that this host has only just asked about.
    if (replanned || this.#hasBlindWindow) this.#watch();
    this.#hasBlindWindow = this.#windows.some(({ exit }) => !placement.knows(exit.scopeKey));
  }

  #showPortals(eye: Vec3): void {
    const { faces } = this.#aroundPawn;
    if (faces === this.#nearby.faces) return;
    const portals = nearbyPortals(faces, eye);
    if (diff(this.#nearby.portals, portals)) this.context.frames.note([FrameOpType.portals, portals]);
    this.#nearby = { faces, portals };
  }

  /** Where a spectator sees from. While the entity that it follows is not to be had, that is its own pawn again. */
  #spectated(tick: number): Spot | undefined {
    const viewpoint = this.watchList.sight?.viewpoint;
    if (typeof viewpoint !== 'string') return viewpoint;
    const replica = this.context.replicas.find(viewpoint);
    return replica && { scopeKey: replica.place.scopeKey, position: replica.positionAt(tick) };
  }

  #replan({ place }: Replica, eye: Vec3, now: number): boolean {
    // What lies behind a window may have changed with the map.
    return this.#aroundPawn.replan(place.scopeKey, eye, now, this.#windows.length > 0);
  }

  /** Entities in sight may go to a new piece before the next survey, and are waited for only if it is subscribed to. */
  #followPieces(): void {
    const now = this.context.clock.now();
    const changes = [this.#aroundPawn, this.#aroundViewpoint].map((vicinity) => vicinity?.replanInPlace(now));
    if (changes.includes(true) || this.#windows.length > 0) this.#watch();
  }

  #watch(): void {
    const wanted = new Map(this.#aroundPawn.streams);
    for (const [key, keep] of this.#aroundViewpoint?.streams ?? []) if (keep) wanted.set(key, true);
    const behind = this.#windows.flatMap(({ exit }) => streamsBehind(this.context.placement, exit));
    for (const key of [...this.#sought, ...this.#extra, ...behind]) wanted.set(key, true);
    this.#subscriptions.set(wanted);
  }

  /** The game's rule for who sees what. One that throws has said no. */
  #maySee(replica: Replica): boolean {
    const { game, loop, reportError } = this.context;
    const rule = game.behaviours[replica.kind.index].visibleTo;
    const pawn = this.#replica;
    if (!rule || !pawn) return !rule;
    try {
      const { tickRate } = game.world;
      const viewer = { ...otherOf(pawn, loop.tick, tickRate), ownerState: pawn.ownerState, identity: this.identity };
      return rule(otherOf(replica, loop.tick, tickRate), viewer) === true;
    } catch (error) {
      reportError(`entity/${replica.id}`, `${replica.kind.name}.visibleTo failed, which counts as no`, error);
      return false;
    }
  }
}
