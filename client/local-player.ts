import type { PortalWindow } from '../runtime/interest/windows.ts';
import type { WorldModel } from '../runtime/schema/model.ts';
import type { Crossing } from '../runtime/schema/portal-link.ts';
import type { Opening } from '../runtime/topology/face-sweep.ts';
import type { ClientConnection } from './client-connection.ts';
import { Controls } from './controls.ts';
import type { Platform } from './platform.ts';
import { InputLead } from './prediction/input-lead.ts';
import { type PredictionListener, Predictor } from './prediction/predictor.ts';
import type { Stepper } from './prediction/stepper.ts';
import { subjectOf } from './prediction/subject.ts';
import type { LiveReplica } from './replica.ts';
import type { Timeline } from './timeline.ts';

/** Prediction follows the round trip closely. Without it, a ping only keeps `client.now` right. */
const pingMs = { predicting: 500, otherwise: 5000 };

/** What a frame said that bears on the player's own pawn. */
export interface PawnNews {
  readonly tick: number;
  readonly lag: number;
  readonly crossing?: Crossing;
  readonly doors?: readonly [windows: readonly PortalWindow[], shut: readonly Opening[]];
}

/** Drives the player's pawn: samples its input each tick, and predicts its motion whenever that can be done. */
export class LocalPlayer {
  readonly predictor: Predictor | undefined;
  readonly #world: WorldModel;
  readonly #stepper: Stepper | undefined;
  readonly #platform: Platform;
  readonly #connection: () => ClientConnection;
  readonly #controls: Controls;
  readonly #lead: InputLead;
  #timer: unknown;
  #pingAt = 0;
  #isUnpredictable = false;
  #doors: NonNullable<PawnNews['doors']> = [[], []];

  /** With no stepper, it does not predict. */
  constructor(
    world: WorldModel,
    platform: Platform,
    timeline: Timeline,
    connection: () => ClientConnection,
    stepper: Stepper | undefined,
    listener: PredictionListener,
  ) {
    this.#world = world;
    this.#stepper = stepper;
    this.#platform = platform;
    this.#connection = connection;
    this.#controls = new Controls(world.pawn?.input, (message) => connection().send(message));
    this.#lead = new InputLead(world.tickRate);
    const clock = (): number => timeline.newest + this.#lead.ticksAt(platform.now());
    this.predictor = stepper && new Predictor(world, stepper, this.#controls, clock, listener);
  }

  setInput(input: unknown): void {
    this.#controls.set(input);
    if (this.#timer === undefined) this.#beat();
  }

  pong(sentAt: number): void {
    this.#lead.hear(this.#platform.now() - sentAt);
  }

  /** Returns whether the frame's crossing of the pawn, if it has one, is the predictor's to announce. */
  hear(pawn: LiveReplica | undefined, { tick, lag, crossing, doors }: PawnNews): boolean {
    const { predictor } = this;
    this.#ping();
    if (!predictor) return false;
    if (doors) this.#doors = doors;
    if (pawn && (doors || crossing))
      predictor.setDoors(pawn.container.scopeKey, ...this.#doors, crossing !== undefined);
    const subject = pawn && subjectOf(this.#world, pawn, pawn.mount);
    this.#isUnpredictable = pawn !== undefined && !subject;
    if (!subject || this.#timer === undefined || !this.#lead.isKnown) {
      if (predictor.isActive) this.#controls.rewind();
      predictor.stop();
      return false;
    }
    const before = predictor.subject;
    predictor.reconcile(subject, tick, lag, crossing);
    predictor.advance();
    return before?.id === subject.id && !before.deck && !subject.deck;
  }

  /** Call it for a static body that has come, changed or gone. */
  noticeStatic(replica: LiveReplica, isHeld: boolean): void {
    this.#stepper?.colliders?.notice(replica, isHeld);
  }

  /** For a new socket. */
  restart(): void {
    this.#controls.rewind();
    this.#doors = [[], []];
    this.#pingAt = 0;
    this.predictor?.stop();
    this.predictor?.setDoors('', [], []);
  }

  stop(): void {
    this.#platform.clearTimeout(this.#timer);
    this.#timer = null;
    this.predictor?.stop();
    this.predictor?.free();
  }

  #beat(): void {
    this.#timer = this.#platform.setTimeout(() => this.#beat(), 1000 / this.#world.tickRate);
    if (this.predictor?.isActive) this.predictor.advance();
    // A predictor that is about to start must know the tick on which the first input takes effect, so that waits.
    else if (this.#connection().isWelcome && (!this.predictor || this.#isUnpredictable)) this.#controls.sample(0);
  }

  #ping(): void {
    const now = this.#platform.now();
    if (now < this.#pingAt) return;
    this.#pingAt = now + (this.predictor ? pingMs.predicting : pingMs.otherwise);
    this.#connection().send(['ping', now]);
  }
}
