import { type Note, NoteType } from '../runtime/interest/note.ts';
import type { PortalWindow } from '../runtime/interest/windows.ts';
import { noTrack } from '../runtime/replication/track.ts';
import { turnOf } from '../runtime/space/frame.ts';
import type { ContainerInfo } from '../runtime/space/place.ts';
import { applyPatch, diff, type Patch } from '../runtime/state/patch.ts';
import { type Fields, freeze, noFields } from '../runtime/state/value.ts';
import type { Frame } from '../transport/wire/frame-reader.ts';
import type { Listeners } from './listeners.ts';
import { LiveReplica } from './replica.ts';
import type { Timeline } from './timeline.ts';

/** After a resume, how long what was held before is given to be mentioned again. */
const carryOverSeconds = 1;

/** The entities that the client holds, kept up to date from frames. Callbacks run once a whole frame is applied. */
export class Replicas {
  readonly byId = new Map<string, LiveReplica>();
  readonly containers = new Map<string, ContainerInfo>();
  windows: readonly PortalWindow[] = [];
  /** One object for the whole game, even if the pawn leaves the view for a moment. */
  me: LiveReplica | undefined;
  readonly #timeline: Timeline;
  readonly #listeners: Listeners;
  #byHandle: (LiveReplica | undefined)[] = [];
  #numbered: ContainerInfo[] = [];
  #carriedOver = new Set<LiveReplica>();
  #framesToCarry = 0;
  /** As this socket's frames have built it up. */
  #ownerState = noFields;
  #callbacks: (() => void)[] = [];

  constructor(timeline: Timeline, listeners: Listeners) {
    this.#timeline = timeline;
    this.#listeners = listeners;
  }

  /** A new socket starts its handles afresh, but a replica that is still in view stays the same object. */
  restart(pawn: string): void {
    if (this.me?.id !== pawn) this.me = new LiveReplica(pawn, this.#timeline);
    this.#byHandle = [];
    this.#numbered = [];
    this.#ownerState = noFields;
    this.#carriedOver = new Set(this.byId.values());
    this.#framesToCarry = carryOverSeconds * this.#timeline.tickRate;
    if (this.windows.length > 0) this.#setWindows([]);
  }

  apply({ tick, tracks, notes }: Frame): void {
    const timeline = this.#timeline;
    timeline.hear(tick);
    const { shown } = timeline;
    const ownerBefore = this.#ownerState;
    for (const note of notes) this.#before(note);
    tracks(
      (handle) => this.#byHandle[handle]?.track ?? noTrack,
      (handle, track) => {
        const replica = this.#byHandle[handle]!;
        replica.track = track;
        replica.path.extend(track, replica.container.center, shown);
      },
    );
    for (const note of notes) this.#after(note);
    if (this.#ownerState !== ownerBefore)
      this.#patch(this.me!, 'ownerState', diff(this.me!.ownerState, this.#ownerState));
    if (this.#carriedOver.size > 0 && this.#framesToCarry-- <= 0)
      for (const replica of this.#carriedOver) this.#leave(replica);
    for (const callback of this.#callbacks.splice(0)) callback();
  }

  /** The notes that say what the frame's tracks are tracks of. */
  #before(note: Note): void {
    if (note[0] === NoteType.container) {
      this.#numbered[note[1]] = freeze(note[2]);
      this.containers.set(note[2].id, note[2]);
    } else if (note[0] === NoteType.enter) {
      const [, handle, container, epoch, id, state = noFields] = note;
      const known = this.byId.get(id);
      const replica = known ?? (id === this.me?.id ? this.me : new LiveReplica(id, this.#timeline));
      if (known && !this.#carriedOver.delete(known)) this.#byHandle[this.#byHandle.indexOf(known)] = undefined;
      if (known?.scopeKey !== this.#numbered[container].scopeKey) replica.path.clear();
      this.#byHandle[handle] = Object.assign(replica, { container: this.#numbered[container], epoch });
      this.byId.set(id, replica);
      if (!known) this.#callbacks.push(() => this.#listeners.emit(`enter ${replica.kind}`, replica));
      this.#patch(replica, 'state', diff(replica.state, state), known !== undefined);
    } else if (note[0] === NoteType.place) {
      const [, handle, container, epoch, arrival] = note;
      const replica = Object.assign(this.#byHandle[handle]!, { container: this.#numbered[container], epoch });
      if (arrival === 'jump') replica.path.clear();
      if (typeof arrival !== 'object') return;
      replica.path.carry(arrival.passage);
      this.#callbacks.push(() =>
        this.#listeners.emit('crossed', replica, freeze({ ...arrival, turn: turnOf(arrival.passage) })),
      );
    }
  }

  #after(note: Note): void {
    if (note[0] === NoteType.windows) return this.#setWindows(note[1]);
    const replica = this.#byHandle[note[1]];
    if (!replica) return;
    if (note[0] === NoteType.state) {
      this.#patch(replica, 'state', note[2]);
    } else if (note[0] === NoteType.ownerState) {
      this.#ownerState = applyPatch(this.#ownerState, note[2]) as Fields;
    } else if (note[0] === NoteType.event) {
      this.#callbacks.push(() => replica.listeners.emit(`event ${note[2]}`, freeze(note[3])));
    } else if (note[0] === NoteType.leave) {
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
    this.#callbacks.push(() => {
      replica.listeners.emit('leave');
      this.#listeners.emit(`leave ${replica.kind}`, replica);
    });
  }

  #setWindows(windows: readonly PortalWindow[]): void {
    this.windows = freeze(windows);
    this.#callbacks.push(() => this.#listeners.emit('windows', this.windows));
  }
}
