/** Whole multiples of every divisor up to 20, so that their windows do not notice the wrap. */
const beatsPerRound = 232_792_560;

/** A tick as a small integer. Ticks count from 1970, which makes them doubles that V8 boxes and divides slowly. */
export const beatOf = (tick: number): number => (tick % beatsPerRound) | 0;

/** A divisor is a window of ticks, staggered by entity, in which a client gets the first update. */
export function isSameWindow(earlier: number, beat: number, slot: number, divisor: number): boolean {
  return earlier <= beat && beat - earlier <= (beat + slot) % divisor;
}

/** Earlier than any window. */
export const longAgo = -(2 ** 20);
