import { applyPatch, diff, type Patch } from '../runtime/base/patch.ts';
import { type Fields, freeze, noFields } from '../runtime/base/value.ts';
import { type FrameOp, FrameOpType } from '../runtime/interest/frame-op.ts';
import type { NearbyPortal, PortalWindow } from '../runtime/interest/windows.ts';
import { turnOf } from '../runtime/math/frame.ts';
import { parseCellId } from '../runtime/schema/land.ts';
import type { ContainerInfo } from '../runtime/schema/location.ts';
import type { WorldModel } from '../runtime/schema/model.ts';
import type { Crossing } from '../runtime/schema/portal-link.ts';
import type { Frame } from '../transport/wire/frame-reader.ts';
import type { Listeners } from './listeners.ts';
import type { LocalPlayer, PawnNews } from './local-player.ts';
import { LiveReplica } from './replica.ts';
import type { Timeline } from './timeline.ts';

/** After a resume, once the view has come, how long what was held before is given to be mentioned again. */
const carryOverSeconds = 1;

/** The entities that the client holds, kept up to date from frames. Callbacks run once a whole frame is applied. */
export class Replicas {
  readonly byId = new Map<string, LiveReplica>();
  readonly containers = new Map<string, ContainerInfo>();
  /** One object for the whole game, even if the pawn leaves the view for a moment. */
  me: LiveReplica | undefined;
  portals: readonly NearbyPortal[] = [];
  readonly #world: WorldModel;
  readonly #timeline: Timeline;
  readonly #listeners: Listeners;
  readonly #localPlayer: LocalPlayer;
  #windows: readonly PortalWindow[] = [];
  #shownWindows: readonly PortalWindow[] = [];
  #news: Pick<PawnNews, 'crossing' | 'doors'> = {};
  #byHandle: (LiveReplica | undefined)[] = [];
  #numbered: ContainerInfo[] = [];
  readonly #curving = new Set<LiveReplica>();
  #carriedOver = new Set<LiveReplica>();
  #framesToCarry = 0;
  /** The static bodies that this frame has told of. */
  readonly #statics = new Set<LiveReplica>();
  /** As this socket's frames have built it up. */
  #ownerState = noFields;
  #callbacks: (() => void)[] = [];
  /** Events that came before the game had the client, and so before it could listen. */
  #early: (() => void)[] | undefined = [];

  constructor(world: WorldModel, timeline: Timeline, listeners: Listeners, localPlayer: LocalPlayer) {
    this.#world = world;
    this.#timeline = timeline;
    this.#listeners = listeners;
    this.#localPlayer = localPlayer;
  }

  get windows(): readonly PortalWindow[] {
    const { predictor } = this.#localPlayer;
    predictor?.advance();
    return predictor?.isActive ? predictor.windows : this.#windows;
  }

  announceCrossing(replica: LiveReplica, crossing: Crossing): void {
    replica.drawn.cut();
    this.#listeners.emit('crossed', replica, freeze({ ...crossing, turn: turnOf(crossing.passage) }));
    this.#announceWindows();
  }

  /** Runs the listeners of an event or an announcement, as soon as the game can have added them. */
  deliver(emit: () => void): void {
    if (this.#early) this.#early.push(emit);
    else emit();
  }

  startDelivering(): void {
    const early = this.#early ?? [];
    this.#early = undefined;
    for (const emit of early) emit();
  }

  /** A new socket starts its handles afresh, but a replica that is still in view stays the same object. */
  restart(pawn: string): void {
    if (this.me?.id !== pawn) this.me = this.#create(pawn);
    this.#byHandle = [];
    this.#numbered = [];
    this.#ownerState = noFields;
    this.#carriedOver = new Set(this.byId.values());
    this.#framesToCarry = carryOverSeconds * this.#timeline.tickRate;
    this.#windows = [];
    if (this.portals.length > 0) this.#setPortals([]);
  }

  apply({ tick, lag, tracks, notes }: Frame): void {
    const timeline = this.#timeline;
    timeline.hear(tick);
    const { shown } = timeline;
    const ownerBefore = this.#ownerState;
    for (const note of notes) this.#before(note);
    for (let handle = tracks.next(); handle >= 0; handle = tracks.next()) {
      const replica = this.#byHandle[handle]!;
      replica.told = tracks.read(replica.told);
      replica.retrace(replica.told.tick, shown);
      if (replica.told.isCurved) this.#curving.add(replica);
      else this.#curving.delete(replica);
      this.#notice(replica);
    }
    for (const replica of this.#curving) if (replica.track.tick < tick) replica.retrace(replica.track.tick + 1, shown);
    for (const note of notes) this.#after(note);
    if (this.#ownerState !== ownerBefore)
      this.#patch(this.me!, 'ownerState', diff(this.me!.ownerState, this.#ownerState));
    if (this.#carriedOver.size > 0 && this.#framesToCarry-- <= 0)
      for (const replica of this.#carriedOver) this.#leave(replica);
    for (const replica of this.#statics) this.#localPlayer.noticeStatic(replica, this.byId.get(replica.id) === replica);
    this.#statics.clear();
    const { crossing } = this.#news;
    const isPredicted = this.#localPlayer.hear(this.byId.get(this.me!.id), { tick, lag, ...this.#news });
    this.#news = {};
    if (crossing && !isPredicted) this.announceCrossing(this.me!, crossing);
    for (const callback of this.#callbacks.splice(0)) callback();
    this.#announceWindows();
  }

  /** The notes that say what the frame's tracks are tracks of. */
  #before(note: FrameOp): void {
    if (note[0] === FrameOpType.container) {
      // There is no end to cells, and each can be worked out from its id.
      const former = this.#numbered[note[1]]?.id ?? '';
      if (parseCellId(former)) this.containers.delete(former);
      this.#numbered[note[1]] = freeze(note[2]);
      this.containers.set(note[2].id, note[2]);
    } else if (note[0] === FrameOpType.enter) {
      const [, handle, container, epoch, id, state = noFields] = note;
      const known = this.byId.get(id);
      const replica = known ?? (id === this.me?.id ? this.me : this.#create(id));
      if (known && !this.#carriedOver.delete(known)) this.#byHandle[this.#byHandle.indexOf(known)] = undefined;
      if (known?.container.scopeKey !== this.#numbered[container].scopeKey) replica.path.clear();
      this.#byHandle[handle] = Object.assign(replica, { container: this.#numbered[container], epoch, carrier: null });
      this.byId.set(id, replica);
      replica.aboard = undefined;
      if (replica.model?.body?.type === 'static') replica.solid = true;
      if (!known) this.#callbacks.push(() => this.#listeners.emit(`enter ${replica.kind}`, replica));
      this.#patch(replica, 'state', diff(replica.state, state), known !== undefined);
    } else if (note[0] === FrameOpType.place) {
      const [, handle, container, epoch, arrival] = note;
      const replica = Object.assign(this.#byHandle[handle]!, { container: this.#numbered[container], epoch });
      if (arrival === 'jump') replica.path.clear();
      if (arrival === 'jump') replica.drawn.cut();
      if (typeof arrival !== 'object') return;
      replica.path.carry(arrival.passage);
      if (replica === this.me) this.#news = { ...this.#news, crossing: arrival };
      else this.#callbacks.push(() => this.announceCrossing(replica, arrival));
    } else if (note[0] === FrameOpType.carrier) {
      const replica = Object.assign(this.#byHandle[note[1]]!, { carrier: note[2], aboard: undefined });
      replica.boardings++;
      replica.path.hop();
    }
  }

  #after(note: FrameOp): void {
    if (note[0] === FrameOpType.partial) {
      this.#framesToCarry++;
      return;
    }
    if (note[0] === FrameOpType.portals) return this.#setPortals(note[1]);
    if (note[0] === FrameOpType.windows) {
      this.#windows = freeze(note[1]);
      this.#news = { ...this.#news, doors: [note[1], note[2]] };
      return;
    }
    const replica = this.#byHandle[note[1]];
    if (!replica) return;
    this.#notice(replica);
    if (note[0] === FrameOpType.state) {
      this.#patch(replica, 'state', note[2]);
    } else if (note[0] === FrameOpType.ownerState) {
      this.#ownerState = applyPatch(this.#ownerState, note[2]) as Fields;
    } else if (note[0] === FrameOpType.aboard) {
      replica.aboard = note[2];
    } else if (note[0] === FrameOpType.solid) {
      replica.solid = note[2];
      this.#callbacks.push(() => this.#listeners.emit(`change ${replica.kind}`, replica, replica.state));
    } else if (note[0] === FrameOpType.event) {
      this.#callbacks.push(() => this.deliver(() => replica.listeners.emit(`event ${note[2]}`, freeze(note[3]))));
    } else if (note[0] === FrameOpType.leave) {
      this.#byHandle[note[1]] = undefined;
      this.#leave(replica);
    }
  }

  #patch(replica: LiveReplica, section: 'state' | 'ownerState', patch: Patch | undefined, isChange = true): void {
    if (!patch) return;
    const before = replica[section];
    replica[section] = applyPatch(before, patch) as Fields;
    this.#callbacks.push(() => {
      replica.listeners.emit(section);
      if (isChange && section === 'state') this.#listeners.emit(`change ${replica.kind}`, replica, before);
    });
  }

  #leave(replica: LiveReplica): void {
    this.byId.delete(replica.id);
    this.#carriedOver.delete(replica);
    this.#curving.delete(replica);
    this.#notice(replica);
    this.#callbacks.push(() => {
      replica.listeners.emit('leave');
      this.#listeners.emit(`leave ${replica.kind}`, replica);
    });
  }

  #notice(replica: LiveReplica): void {
    if (replica.model?.body?.type === 'static') this.#statics.add(replica);
  }

  #setPortals(portals: readonly NearbyPortal[]): void {
    this.portals = freeze(portals);
    this.#callbacks.push(() => this.#listeners.emit('portals', this.portals));
  }

  #announceWindows(): void {
    const { windows } = this;
    if (!diff(this.#shownWindows, windows)) return;
    this.#shownWindows = windows;
    this.#listeners.emit('windows', windows);
  }

  #create(id: string): LiveReplica {
    return new LiveReplica(
      id,
      this.#world,
      this.#timeline,
      (other) => this.byId.get(other),
      this.#localPlayer.predictor,
    );
  }
}
