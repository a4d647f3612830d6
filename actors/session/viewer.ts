import type { ActorKey } from '../../runtime/base/actor-key.ts';
import { diff } from '../../runtime/base/patch.ts';
import { FrameOpType } from '../../runtime/interest/frame-op.ts';
import { View } from '../../runtime/interest/view.ts';
import type { Viewpoint } from '../../runtime/interest/viewpoint.ts';
import { facesInSight, type OpenWindow, shutFaces, streamsBehind, windowsFor } from '../../runtime/interest/windows.ts';
import { distance, type Vec3 } from '../../runtime/math/vector.ts';
import type { Replica } from '../../runtime/replication/replica.ts';
import type { Wanted } from '../../runtime/simulation/ports.ts';
import { otherOf } from '../../runtime/simulation/proximity-query.ts';
import { type Face, inWindow, windowReach } from '../../runtime/topology/face.ts';
import type { ScopeMap } from '../../runtime/topology/placement-view.ts';
import { unknownLag } from '../../transport/wire/play-protocol.ts';
import type { HostContext, Replication } from '../shared/host-context.ts';
import type { SubscriptionSet } from '../shared/stream-subscriptions.ts';
import type { PlayerConnection } from './player-connection.ts';

export type ViewerContext = Pick<Replication, 'replicas' | 'subscriptions' | 'frames' | 'observers'> &
  Pick<HostContext, 'game' | 'clock' | 'meter' | 'reportError' | 'placement' | 'detector' | 'loop'>;

const surveysPerSecond = 5;
/** Streams are subscribed to this far beyond the view, so that they are in step before anything in them is due. */
const streamMarginMetres = 16;
const replanMs = 1000;
/** Clients that are surveyed in one tick share the replica store's index, and find it in the cache. More are spread over ticks. */
const clientsPerBatch = 128;

/** What the streams around a pawn were last worked out from. */
interface Plan {
  readonly at: Vec3;
  readonly layer: number;
  readonly map: ScopeMap;
  readonly hadAlwaysRelevant: boolean;
  until: number;
}

/** What one client sees: the streams that it needs, its windows through portals, and its frames. */
export class Viewer {
  /** Rises each time that the whole view has been worked out, and all of that sent. */
  surveys = 0;
  readonly #view: View;
  readonly #subscriptions: SubscriptionSet;
  readonly #surveyTicks: number;
  readonly #phase: number;
  #sought: readonly ActorKey[] = [];
  #around: Wanted = new Map();
  #extra: readonly ActorKey[] = [];
  #faces: readonly Face[] = [];
  #windows: readonly OpenWindow[] = [];
  #shownPortals: readonly (readonly unknown[])[] = [[], []];
  #replica: Replica | undefined;
  #plan: Plan | undefined;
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
    this.#subscriptions = context.subscriptions.list();
    this.#surveyTicks = Math.round(world.tickRate / surveysPerSecond);
    this.#phase = Math.floor(this.#view.number / clientsPerBatch);
    this.#creditBytes = world.interest.bytesPerSecond;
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
    const replica = this.context.replicas.find(this.pawn);
    const replanned =
      replica && this.#replan(replica, replica.positionAt(this.context.loop.tick), this.context.clock.now());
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

  /** Has the next frame work out the whole view. Returns the count of surveys so far. */
  surveySoon(): number {
    this.#lastTick = 0;
    this.#surveyAge = undefined;
    return this.surveys;
  }

  /** In place of a frame, before the client is welcome. Its pawn's events are kept for it. */
  wait(tick: number, replica: Replica | undefined): void {
    this.#view.relevance.pawnSlot = replica ? replica.slot : -1;
    this.#view.hold(tick);
  }

  frame(tick: number, now: number, replica: Replica | undefined): void {
    const { replicas, game, frames } = this.context;
    const { bytesPerSecond } = game.world.interest;
    const hasMoved =
      replica !== this.#replica &&
      (!this.#replica || replica?.arrival !== undefined || replica?.place.layer !== this.#replica.place.layer);
    const linksChanged = this.#linkChanges !== replicas.linkChanges && this.#faces.length > 0;
    const isSurvey =
      hasMoved || linksChanged || tick !== this.#lastTick + 1 || (tick + this.#phase) % this.#surveyTicks === 0;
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
    this.#view.relevance.pawnSlot = replica ? replica.slot : -1;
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
    this.#subscriptions.clear();
    this.#view.close();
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
    const own: Viewpoint = { layer: pawn.place.layer, eye, center: eye, radius: game.world.interest.viewRadius };
    if (this.#faces.length > 0 || this.#shownPortals.some(({ length }) => length > 0)) {
      this.#windows = windowsFor(replicas, this.#faces, this.pawn, eye);
      const shown = this.#windows.map((window) => window.shown);
      const shut = game.world.pawn!.move ? shutFaces(this.#faces, shown, eye) : [];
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
    this.#view.relevance.viewpoints = [own, ...through];
    if (replanned) this.#watch();
  }

  /** Works out the streams around the pawn again if it has gone far enough, or long enough, to matter. */
  #replan({ place }: Replica, eye: Vec3, now: number): boolean {
    const plan = this.#plan;
    const { placement, replicas, game, detector } = this.context;
    const isNear = plan?.layer === place.layer && distance(plan.at, eye) < streamMarginMetres / 2;
    if (isNear && now < plan.until) return false;
    const map = placement.scope(place.scopeKey);
    const alwaysRelevant = detector.beacons;
    if (isNear && map === plan.map && alwaysRelevant.length === 0 && !plan.hadAlwaysRelevant) {
      plan.until = now + replanMs;
      return false;
    }
    const { viewRadius, exitMargin } = game.world.interest;
    const hadAlwaysRelevant = alwaysRelevant.length > 0;
    this.#plan = { at: eye, layer: place.layer, until: now + replanMs, map, hadAlwaysRelevant };
    this.#faces = facesInSight(placement, replicas, place.scopeKey, eye, streamMarginMetres);
    const around: Wanted = new Map(this.#faces.map(({ portal }) => [portal.place.key, false]));
    for (const { key } of placement.around(place.scopeKey, eye, viewRadius + exitMargin + streamMarginMetres))
      around.set(key, true);
    for (const key of alwaysRelevant) if (placement.places.get(key)?.layer === place.layer) around.set(key, true);
    const isSame =
      around.size === this.#around.size && [...around].every(([key, keep]) => this.#around.get(key) === keep);
    if (!isSame) this.#around = around;
    // What lies behind a window may have changed with the map.
    return !isSame || this.#windows.length > 0;
  }

  #watch(): void {
    const wanted = new Map(this.#around);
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
