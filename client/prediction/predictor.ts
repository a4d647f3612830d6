import { airborne, standing } from '../../runtime/entity/footing.ts';
import type { PortalWindow } from '../../runtime/interest/windows.ts';
import { turnOf } from '../../runtime/math/frame.ts';
import {
  add,
  blend,
  distance,
  lerp,
  type Quat,
  rotate,
  scale,
  subtract,
  type Vec3,
  zero,
} from '../../runtime/math/vector.ts';
import type { WorldModel } from '../../runtime/schema/model.ts';
import { crossDepth } from '../../runtime/schema/portal-constants.ts';
import type { Crossing } from '../../runtime/schema/portal-link.ts';
import type { Opening } from '../../runtime/topology/face-sweep.ts';
import { unknownLag } from '../../transport/wire/play-protocol.ts';
import type { Controls } from '../controls.ts';
import { doorsOf, reversed } from './doors.ts';
import { Refusals } from './refusals.ts';
import { carried, type Moment, type Stepper } from './stepper.ts';
import type { Subject } from './subject.ts';

/** More than the rounding of a track. Within it the prediction is taken to be right, and is kept as it is. */
const agreeMetres = 0.015;
/** A correction larger than this is a teleport, and is not smoothed. */
const jumpMetres = 4;
const fadeSeconds = 0.1;
/** With no word of the pawn for this long, it stands still rather than stray further. */
const maxAheadSeconds = 1.25;

export interface PredictionListener {
  crossed(crossing: Crossing): void;
  corrected(metres: number): void;
}

interface Step {
  readonly input: unknown;
  moment: Moment;
}

/** Runs what the player moves ahead of the server, and replays its inputs whenever the server turns out to differ. */
export class Predictor {
  readonly #stepper: Stepper;
  readonly #controls: Controls;
  /** The tick that the pawn should be drawn at, with its fraction. */
  readonly #clock: () => number;
  readonly #listener: PredictionListener;
  readonly #tickRate: number;
  readonly #refusals: Refusals;
  /** From `#first` on. Empty while it is not predicting. */
  #steps: Step[] = [];
  #first = 0;
  #subject: Subject | undefined;
  /** Of the static bodies that the steps were taken among. */
  #staticsVersion = 0;
  #error = zero;
  #errorAt = 0;
  /** A crossing that has been shown, and that the server has not made yet. */
  #unconfirmed: Crossing | undefined;
  #windows: readonly PortalWindow[] = [];
  #isAdvancing = false;

  constructor(
    world: WorldModel,
    stepper: Stepper,
    controls: Controls,
    clock: () => number,
    listener: PredictionListener,
  ) {
    this.#stepper = stepper;
    this.#controls = controls;
    this.#clock = clock;
    this.#listener = listener;
    this.#tickRate = world.tickRate;
    const { half, radius } = world.pawn?.body?.solid ?? { half: zero, radius: 0 };
    this.#refusals = new Refusals(Math.hypot(half[0], half[2]) + radius + 2 * crossDepth);
  }

  get isActive(): boolean {
    return this.#steps.length > 0;
  }

  get subject(): Subject | undefined {
    return this.isActive ? this.#subject : undefined;
  }

  get latest(): Moment {
    return this.#steps.at(-1)!.moment;
  }

  get position(): Vec3 {
    const [from, to, fraction] = this.#span();
    return add(lerp(from.position, to.position, fraction), this.#fadedError());
  }

  get rotation(): Quat {
    const [from, to, fraction] = this.#span();
    return blend(from.rotation, to.rotation, fraction);
  }

  /** The server's windows, or while the pawn is through a door ahead of the server, the one that looks back. */
  get windows(): readonly PortalWindow[] {
    const crossing = this.#unconfirmed;
    if (!crossing) return this.#windows;
    const isTaken = ({ portal, party, face }: PortalWindow): boolean =>
      portal === crossing.portal &&
      party === crossing.party &&
      distance(face.origin, crossing.passage.from.origin) < agreeMetres;
    return this.#windows.filter(isTaken).map((window) => reversed(window, crossing.from));
  }

  get #last(): number {
    return this.#first + this.#steps.length - 1;
  }

  setDoors(scopeKey: string, windows: readonly PortalWindow[], shut: readonly Opening[], hasCrossed = false): void {
    if (hasCrossed) this.#refusals.clear();
    this.#windows = windows;
    const doors = doorsOf(scopeKey, windows, shut);
    this.#refusals.keepOnly(windows);
    this.#stepper.doors = this.#refusals.apply(doors);
  }

  /** Samples input for, and simulates, each tick that has come due. The game's input function may read the pawn. */
  advance(): void {
    if (!this.isActive || this.#isAdvancing) return;
    this.#isAdvancing = true;
    const until = Math.min(Math.ceil(this.#clock()), this.#first + maxAheadSeconds * this.#tickRate);
    while (this.isActive && this.#last < until) {
      const input = this.#controls.sample(this.#last + 1);
      const moment = this.#stepper.step(this.latest, input, this.#subject!);
      this.#steps.push({ input, moment });
      if (moment.crossing) this.#show(moment.crossing);
    }
    this.#isAdvancing = false;
  }

  /** Call it after each frame. `confirmed` is a crossing of the pawn that came in it. */
  reconcile(subject: Subject, frameTick: number, lag: number, confirmed: Crossing | undefined): void {
    const known = this.subject;
    if (
      known &&
      (known.id !== subject.id || known.deck?.id !== subject.deck?.id || known.boardings !== subject.boardings)
    )
      return this.#switchTo(subject, Math.max(frameTick - (lag === unknownLag ? 0 : lag), subject.tick));
    if (confirmed && known && !known.deck) this.#unconfirmed = this.#unconfirmed ? undefined : flipped(confirmed);
    if (lag === unknownLag) return;
    this.#compare(subject, Math.max(frameTick - lag, subject.tick), confirmed);
    // Crossings and their confirmations need not pair up: a stream that was cut tells only of the last.
    const isLevel = this.#steps.every(({ moment }) => !moment.crossing && moment.scopeKey === subject.scopeKey);
    if (isLevel) this.#unconfirmed = undefined;
  }

  /** The pawn has boarded or left. The inputs that are on their way will move the new subject. */
  #switchTo(subject: Subject, tick: number): void {
    const first = Math.max(tick, this.#first);
    const later = this.#steps.slice(first + 1 - this.#first);
    this.stop();
    this.#subject = subject;
    this.#first = first;
    this.#replay({ input: undefined, moment: this.#adopt(truthAt(subject, first), undefined) }, later);
    for (const { moment } of this.#steps) if (moment.crossing) this.#show(moment.crossing);
  }

  #replay(first: Step, later: readonly Step[]): void {
    this.#steps = [first];
    for (const { input } of later)
      this.#steps.push({ input, moment: this.#stepper.step(this.latest, input, this.#subject!) });
  }

  #compare(subject: Subject, tick: number, confirmed: Crossing | undefined): void {
    const truth = truthAt(subject, tick);
    this.#subject = subject;
    if (!this.isActive) return this.#start(tick, this.#adopt(truth, undefined));
    if (tick < this.#first) return;
    const before = this.latest;
    const [guess, ...later] = this.#steps.slice(tick - this.#first);
    this.#first = tick;
    if (guess && agree(guess.moment, truth)) {
      // A wall that has just gone up may stand in the way of the steps that were taken since.
      const version = this.#stepper.colliders?.version ?? 0;
      if (version === this.#staticsVersion) return void (this.#steps = [guess, ...later]);
      this.#staticsVersion = version;
      this.#replay(guess, later);
      if (!agree(before, this.latest)) this.#smooth(before, confirmed);
      return;
    }
    const { doors } = this.#stepper;
    const { velocity } = subject;
    if (guess && !confirmed && this.#refusals.learn(doors, guess.moment, { ...truth, velocity }, this.#unconfirmed))
      this.#stepper.doors = this.#refusals.apply(doors);
    this.#replay({ input: (guess ?? this.#steps.at(-1)!).input, moment: this.#adopt(truth, guess?.moment) }, later);
    this.#smooth(before, confirmed);
  }

  /** For as long as the pawn cannot be predicted, or there is no socket. */
  stop(): void {
    const undone = this.#unconfirmed;
    this.#steps = [];
    this.#error = zero;
    this.#unconfirmed = undefined;
    if (undone) this.#listener.crossed(flipped(undone));
  }

  free(): void {
    this.#stepper.free();
  }

  /** Input from before now was not stamped with a tick, so the ticks up to now are run on what is held at present. */
  #start(tick: number, moment: Moment): void {
    const now = Math.floor(this.#clock());
    this.#first = tick;
    this.#steps = [{ input: undefined, moment }];
    while (this.#last < now)
      this.#steps.push({ input: undefined, moment: this.#stepper.step(this.latest, undefined, this.#subject!) });
  }

  /** The server's pose, with what a track does not tell taken from the guess where that is likely to hold. */
  #adopt(truth: Pick<Moment, 'scopeKey' | 'position' | 'rotation'>, guess: Moment | undefined): Moment {
    const { velocity, drive, deck, kind } = this.#subject!;
    if (drive && (deck || kind.body?.type !== 'character'))
      return { ...truth, velocity: drive, drive, footing: airborne };
    const isAlike =
      guess !== undefined && guess.scopeKey === truth.scopeKey && distance(guess.velocity, velocity) < 0.1;
    if (isAlike) return { ...truth, velocity: guess.velocity, drive: drive ?? guess.drive, footing: guess.footing };
    // On a slope it rises or sinks as it runs, so only the ground can tell. A jump's first tick may be near the ground too.
    const isJumping = velocity[1] > 0 && guess?.footing.grounded === false && guess.footing.rise > 0;
    const grounded = Math.abs(velocity[1]) < 0.05 || (!isJumping && this.#stepper.colliders?.isOnGround(truth, kind));
    const footing = grounded ? standing : { ...airborne, rise: velocity[1] };
    return { ...truth, velocity, drive: drive ?? [velocity[0], 0, velocity[2]], footing };
  }

  /** Keeps the drawn pawn where it was, through a door if the replay ended on its other side. */
  #smooth(before: Moment, confirmed: Crossing | undefined): void {
    const now = this.latest;
    const isNear = (moment: Moment): boolean =>
      moment.scopeKey === now.scopeKey && distance(moment.position, now.position) <= jumpMetres;
    const ways = [
      confirmed,
      this.#unconfirmed && flipped(this.#unconfirmed),
      ...this.#stepper.doors.map(({ crossing }) => crossing),
    ];
    const crossing = isNear(before)
      ? undefined
      : ways.find((way) => way?.from === before.scopeKey && isNear(carried(before, way)));
    const drawn = crossing ? carried(before, crossing) : before;
    if (crossing) this.#show(crossing);
    if (!isNear(drawn)) {
      this.#error = zero;
      this.#unconfirmed = undefined;
      return;
    }
    const error = subtract(drawn.position, now.position);
    this.#error = add(this.#fadedError(), error);
    this.#errorAt = this.#clock();
    this.#listener.corrected(Math.hypot(...error));
  }

  #show(crossing: Crossing): void {
    this.#error = rotate(turnOf(crossing.passage), this.#error);
    this.#unconfirmed = this.#unconfirmed ? undefined : crossing;
    this.#listener.crossed(crossing);
  }

  #fadedError(): Vec3 {
    return scale(this.#error, Math.exp(Math.min(0, this.#errorAt - this.#clock()) / (fadeSeconds * this.#tickRate)));
  }

  /** The last two moments, both in the latest's frame, and how far between them the clock is. */
  #span(): [Moment, Moment, number] {
    this.advance();
    const to = this.latest;
    const earlier = this.#steps.at(-2)?.moment ?? to;
    const from = to.crossing && earlier !== to ? carried(earlier, to.crossing) : earlier;
    return [from, to, Math.max(0, Math.min(1, this.#clock() - this.#last + 1))];
  }
}

const truthAt = (subject: Subject, tick: number): Pick<Moment, 'scopeKey' | 'position' | 'rotation'> => ({
  scopeKey: subject.scopeKey,
  position: subject.positionAt(tick),
  rotation: subject.rotation,
});

const flipped = ({ portal, party, from, to, passage }: Crossing): Crossing => ({
  portal,
  party,
  from: to,
  to: from,
  passage: { from: passage.to, to: passage.from },
});

function agree(guess: Moment, truth: Pick<Moment, 'scopeKey' | 'position' | 'rotation'>): boolean {
  // On the tick of a crossing, the side that the pawn is leaving still tells of it, in its own frame.
  if (guess.crossing?.from === truth.scopeKey && guess.scopeKey !== truth.scopeKey)
    return agree(guess, carried({ ...guess, ...truth }, guess.crossing));
  const alignment = Math.abs(guess.rotation.reduce((sum, part, index) => sum + part * truth.rotation[index], 0));
  return (
    guess.scopeKey === truth.scopeKey && distance(guess.position, truth.position) <= agreeMetres && alignment > 0.9999
  );
}
