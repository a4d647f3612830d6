export const timesIn = <T>(list: readonly T[], item: T): number => list.filter((each) => each === item).length;

/** Each item that has come before in the list. */
export const repeats = <T>(list: readonly T[]): T[] => list.filter((item, index) => list.indexOf(item) !== index);
