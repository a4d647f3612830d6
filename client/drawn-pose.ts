import { type Frame, intoFrame, outOfFrame } from '../runtime/math/frame.ts';
import { add, inverse, multiply, scale } from '../runtime/math/vector.ts';
import { Easing } from './easing.ts';
import type { Predictor } from './prediction/predictor.ts';
import type { LiveReplica } from './replica.ts';
import type { Timeline } from './timeline.ts';

/** A pose that was last read longer ago than this, in seconds, is not being drawn, and so has no jump to hide. */
const maxGapSeconds = 0.25;

/** Where a pose comes from: the entity's own tracks, the predictor, or a place in the carrier with this id. */
type Basis = string;

/**
 * Where one entity is drawn. What the player moves is predicted and the rest is interpolated, which are different
 * moments. So a rider is put in its carrier wherever that is drawn, if either of them is predicted.
 */
export class DrawnPose {
  readonly #replica: LiveReplica;
  readonly #timeline: Timeline;
  readonly #predictor: Predictor | undefined;
  readonly #easing = new Easing();
  #basis: Basis = 'path';
  #last: Frame | undefined;
  #readAt = -Infinity;

  constructor(replica: LiveReplica, timeline: Timeline, predictor: Predictor | undefined) {
    this.#replica = replica;
    this.#timeline = timeline;
    this.#predictor = predictor;
  }

  /** The predictor, if it moves this entity or what it rides in through the world, and not within a carrier. */
  get mover(): Predictor | undefined {
    const { id, mount } = this.#replica;
    const subject = this.#predictor?.subject;
    if (!subject || subject.deck) return undefined;
    if (subject.id !== id) return mount?.drawn.mover;
    // Brought up to now, so that the scope and the pose that are read together agree.
    this.#predictor!.advance();
    return this.#predictor;
  }

  /** Nothing if it is just where its path has it, as most entities are. */
  get unlessPlain(): Frame | undefined {
    if (!this.#predictor) return undefined;
    const { tickRate, newest } = this.#timeline;
    const now = newest / tickRate;
    const gapSeconds = now - this.#readAt;
    this.#readAt = now;
    const [basis, pose] = this.#derive() ?? ['path'];
    if (basis !== this.#basis) {
      const { velocity, boardings, model } = this.#replica;
      // When a pawn on foot is first predicted it catches up at once, since that is its answer to the first key.
      const isEased = boardings > 0 || model?.interior !== undefined;
      const last = this.#last && { ...this.#last, origin: add(this.#last.origin, scale(velocity, gapSeconds)) };
      if (gapSeconds > maxGapSeconds || !isEased) this.#easing.stop();
      else this.#easing.start(last ?? this.#interpolated, pose ?? this.#interpolated, now);
      this.#basis = basis;
    }
    return (this.#last = this.#easing.isActive ? this.#easing.apply(pose ?? this.#interpolated, now) : pose);
  }

  /** For a teleport or a portal: there is nothing to ease from. */
  cut(): void {
    this.#easing.stop();
    this.#readAt = -Infinity;
  }

  get #interpolated(): Frame {
    const { path } = this.#replica;
    const { shown } = this.#timeline;
    return { origin: path.positionAt(shown), rotation: path.rotationAt(shown) };
  }

  #derive(): [Basis, Frame] | undefined {
    const { id, mount, aboard } = this.#replica;
    const predictor = this.#predictor!;
    const own = predictor.subject?.id === id && { origin: predictor.position, rotation: predictor.rotation };
    if (own && !predictor.subject!.deck) return ['predicted', own];
    const carrier = mount?.drawn;
    const moved = carrier?.unlessPlain;
    if (!carrier || (!own && !moved)) return undefined;
    const frame = moved ?? carrier.#interpolated;
    const known = own || (aboard?.heading && { origin: aboard.position, rotation: aboard.rotation });
    const seat = known ?? relative(carrier.#interpolated, this.#interpolated);
    const pose = { origin: outOfFrame(frame, seat.origin), rotation: multiply(frame.rotation, seat.rotation) };
    // The player may take another seat in the same carrier.
    return [`${mount!.id} ${known ? this.#replica.boardings : ''}`, pose];
  }
}

const relative = (frame: Frame, { origin, rotation }: Frame): Frame => ({
  origin: intoFrame(frame, origin),
  rotation: multiply(inverse(frame.rotation), rotation),
});
