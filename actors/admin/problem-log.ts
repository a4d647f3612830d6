import type { Problem } from '../../runtime/base/error.ts';
import type { ProblemGroup } from './protocol.ts';

const maxGroups = 100;
/** One handler whose errors quote what players typed must not push out every other problem. */
const maxReasons = 5;
const maxPlaces = 5;
const maxTextLength = 500;
const maxStackLength = 1500;

const clip = (text: string, length: number): string =>
  (text.length > length ? `${text.slice(0, length - 1)}…` : text).toWellFormed();

/** Ids, counts and coordinates do not make a problem another one. */
const gistOf = (text: string): string => text.replace(/[\w:.-]+/g, (word) => (/\d/.test(word) ? '#' : word));

/** Messages are written as "<what failed>: <why>". */
const subjectOf = (message: string): string => {
  const [subject] = message.split(': ', 1);
  // The first word may be a handler's name, such as `player.skill2`.
  return `${/^\w+\.\S+/.exec(subject)?.[0] ?? ''} ${gistOf(subject)}`;
};

function stackOf(cause: unknown): string | null {
  const frames = cause instanceof Error ? String(cause.stack).match(/(?<=^ {4})at .*/gm) : null;
  return frames && clip(frames.join('\n'), maxStackLength);
}

/** Joins two groups of one problem, keeping the later one's message and stack. */
function join(earlier: ProblemGroup, later: ProblemGroup): ProblemGroup {
  const others = earlier.places.filter(
    (place) => !later.places.some(({ address, host }) => address === place.address && host === place.host),
  );
  const places = [...later.places, ...others];
  // Each host's latest comes first, so that a busy one does not hide that another has the problem too.
  const firsts = places.filter((place) => places.find(({ host }) => host === place.host) === place);
  return {
    ...later,
    count: earlier.count + later.count,
    firstAt: Math.min(earlier.firstAt, later.firstAt),
    places: [...new Set([...firsts, ...places])].slice(0, maxPlaces),
  };
}

/** Several logs' groups as one list, the latest first. */
export function mergeProblems(groups: readonly ProblemGroup[]): ProblemGroup[] {
  const merged = new Map<string, ProblemGroup>();
  for (const group of groups.toSorted((a, b) => a.lastAt - b.lastAt)) {
    const known = merged.get(group.key);
    merged.delete(group.key);
    merged.set(group.key, known ? join(known, group) : group);
  }
  return [...merged.values()].reverse().slice(0, maxGroups);
}

/** The latest problems of one process, with repeats counted. It outlasts the hosts that `seamline dev` kills or reloads. */
export class ProblemLog {
  /** The one that has been quiet for longest is first. */
  readonly #groups = new Map<string, ProblemGroup>();

  constructor(
    /** Tells two processes' logs apart. */
    readonly id: string,
    private readonly now: () => number,
  ) {}

  /** What concerns the whole process is put down to `host`. */
  list(host: string): ProblemGroup[] {
    return [...this.#groups.values()].map((group) => ({
      ...group,
      places: group.places.map((place) => ({ ...place, host: place.host || host })),
    }));
  }

  note({ level, address, message: whole, cause }: Problem, host = ''): void {
    const message = clip(whole, maxTextLength);
    const gist = gistOf(message);
    const key = this.#keyOf(`${level} ${subjectOf(message)}`, gist);
    const known = this.#groups.get(key);
    const at = Math.round(this.now());
    // Writing out a stack is slow, and a handler may fail thousands of times a tick.
    const stack = known && gistOf(known.message) === gist ? known.stack : stackOf(cause);
    const places = [{ address: address.toWellFormed(), host }];
    const group = { key, level, message, stack, count: 1, firstAt: at, lastAt: at, places };
    this.#groups.delete(key);
    this.#groups.set(key, known ? join(known, group) : group);
    if (this.#groups.size > maxGroups) this.#groups.delete(this.#groups.keys().next().value!);
  }

  clear(): void {
    this.#groups.clear();
  }

  #keyOf(subject: string, gist: string): string {
    const rest = `${subject}\n`;
    if (this.#groups.has(rest + gist)) return rest + gist;
    const reasons = [...this.#groups.keys()].filter((key) => key.startsWith(rest));
    return reasons.length < maxReasons ? rest + gist : rest;
  }
}
