/** A multiple of every divisor up to 20, so that their windows do not notice the wrap. */
const beatsPerRound = 232_792_560;

/** A tick as a small integer. Ticks count from 1970, which makes them doubles that V8 boxes and divides slowly. */
export const beatOf = (tick: number): number => (tick % beatsPerRound) | 0;

/**
 * With a divisor of 4, a client gets at most one track for an entity in each window of 4 ticks. The slot staggers the
 * windows, so that they do not all open on the same tick.
 */
export function isSameWindow(earlier: number, beat: number, slot: number, divisor: number): boolean {
  return earlier <= beat && beat - earlier <= (beat + slot) % divisor;
}

/** Earlier than any window. */
export const longAgo = -(2 ** 20);
