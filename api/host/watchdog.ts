import { url as debuggerUrl } from 'node:inspector';
import { getHeapStatistics } from 'node:v8';
import { handlerLimitMs, type HandlerWatchdog } from '../../actors/shared/handler-watchdog.ts';
import { address } from '../../runtime/base/address.ts';
import { type Problem, SeamlineError } from '../../runtime/base/error.ts';
import type { Handler } from '../../runtime/schema/model.ts';
import type { Interrupter } from './interrupter.ts';

/** A handler that takes longer is named in the log. It is also the limit for one that has been cut off before. */
const slowMs = 250;
/** Well before other hosts would give this one up. */
const stallMs = 300;
/** How long a handler that was cut off stays under suspicion, and how long it is not run for that entity. */
const suspectMs = 600_000;
const barMs = 60_000;
/** A handler that is barred for this many entities is at fault for all of them. */
const maxBarred = 16;

/** One of the game's functions, and what it has done wrong. */
interface WatchedHandler {
  readonly label: string;
  /** By entity id: when it may run again. Only while the handler is under suspicion. */
  barred: Map<string, number> | undefined;
  suspectUntil: number;
}

/** The call that an interruption found running. */
interface Observed {
  readonly call: number;
  readonly since: number;
  readonly heapBytes: number;
  ms: number;
  /** Why it is being cut off. */
  fault?: string;
}

const idOf = (subject: unknown): string => String((subject as { id?: unknown } | undefined)?.id ?? subject);

/** Names slow handlers, and cuts off those that run or allocate without end. */
export class Watchdog implements HandlerWatchdog {
  readonly stop: () => void;
  readonly #stallListeners = new Set<() => void>();
  #watched: WatchedHandler | undefined;
  #subject: unknown;
  #calls = 0;
  #observed: Observed | undefined;
  #isInBatch = false;
  #stalledAt = -Infinity;

  constructor(
    private readonly interrupter: Interrupter,
    private readonly now: () => number,
    private readonly report: (problem: Problem) => void,
  ) {
    this.stop = interrupter.watch((busyMs) => this.#check(busyMs));
  }

  /** The same handler, under watch. `label` is its name in the log, such as `player.dig`. */
  wrap(handler: Handler, label: string): Handler {
    const watched: WatchedHandler = { label, barred: undefined, suspectUntil: 0 };
    return (subject, first, second, third) => {
      // Called by another handler, as a portal's policy can be, it runs on that one's time.
      if (this.#watched) return handler(subject, first, second, third);
      if (this.#isInBatch && !watched.barred) return this.#call(watched, handler, subject, first, second, third);
      return this.#callAlone(watched, subject, () => this.#call(watched, handler, subject, first, second, third));
    };
  }

  each<T>(items: Iterable<T>, work: (item: T) => void, cutOff: (item: T) => void): void {
    const iterator = items[Symbol.iterator]();
    let next = iterator.next();
    const rest = (): void => {
      this.#isInBatch = true;
      try {
        for (; !next.done; next = iterator.next()) work(next.value);
      } finally {
        this.#isInBatch = false;
      }
    };
    while (!next.done && !this.interrupter.run(rest)) {
      this.#isInBatch = false;
      this.#tell('error', this.#watched!, this.#subject, `${this.#markSuspect()}. What it interrupted starts again`);
      cutOff(next.value);
      next = iterator.next();
    }
  }

  onStall(listener: () => void): () => void {
    this.#stallListeners.add(listener);
    return () => this.#stallListeners.delete(listener);
  }

  #call(
    watched: WatchedHandler,
    handler: Handler,
    subject: unknown,
    first: unknown,
    second: unknown,
    third: unknown,
  ): unknown {
    this.#calls++;
    this.#subject = subject;
    this.#watched = watched;
    try {
      return handler(subject, first, second, third);
    } finally {
      this.#watched = undefined;
      if (this.#observed) this.#finish(watched, this.#observed);
    }
  }

  #finish(watched: WatchedHandler, { fault, ms }: Observed): void {
    this.#watched = fault === undefined ? undefined : watched;
    // The order to cut it off is on its way, and must not land in whatever runs next.
    if (fault !== undefined) for (;;);
    this.#observed = undefined;
    if (ms < slowMs) return;
    const took = `took over ${(Math.floor(ms / slowMs) * slowMs) / 1000} s, and its host did nothing else meanwhile`;
    this.#tell('warn', watched, this.#subject, `${took}. Split the work up with self.after, or move it into a task`);
  }

  /** With nothing else to interrupt, a handler that is cut off simply fails, as if it had thrown. */
  #callAlone(watched: WatchedHandler, subject: unknown, call: () => unknown): unknown {
    if (watched.barred && this.#isBarred(watched, idOf(subject))) {
      throw new SeamlineError('LimitReached', `it had to be cut off, so it is not run again for ${barMs / 1000} s.`);
    }
    let result: unknown;
    if (this.interrupter.run(() => void (result = call()))) return result;
    const fault = this.#markSuspect();
    watched.barred!.set(idOf(subject), this.now() + barMs);
    throw new SeamlineError('LimitReached', `it ${fault}.`);
  }

  #isBarred(watched: WatchedHandler, id: string): boolean {
    const now = this.now();
    const barred = watched.barred!;
    for (const [other, until] of barred) if (until <= now) barred.delete(other);
    if (watched.suspectUntil <= now) watched.barred = undefined;
    return barred.has(id) || barred.size >= maxBarred;
  }

  /** Puts the handler that has just been cut off under suspicion, and says what it did. */
  #markSuspect(): string {
    const watched = this.#watched!;
    const { fault } = this.#observed!;
    watched.barred ??= new Map();
    watched.suspectUntil = this.now() + suspectMs;
    this.#watched = this.#observed = undefined;
    return `${fault}, and was cut off. Look for a loop that never ends`;
  }

  /** Runs in the middle of other code. Only if that is a handler is the host's own state at rest. */
  #check(busyMs: number): boolean {
    const watched = this.#watched;
    if (!watched) return false;
    const now = this.now();
    if (busyMs >= stallMs && busyMs < handlerLimitMs && now - this.#stalledAt >= stallMs) {
      this.#stalledAt = now;
      for (const listener of this.#stallListeners) listener();
    }
    const { used_heap_size: heapBytes, external_memory: bufferBytes, heap_size_limit: limit } = getHeapStatistics();
    if (this.#observed?.call !== this.#calls) {
      this.#observed = { call: this.#calls, since: now, heapBytes: heapBytes + bufferBytes, ms: 0 };
    }
    const observed = this.#observed;
    const limitMs = watched.barred ? slowMs : handlerLimitMs;
    const limitBytes = Math.max(limit - observed.heapBytes, limit / 4) / 4;
    observed.ms = now - observed.since;
    // A handler that waits at a breakpoint is not at fault.
    if (observed.ms >= limitMs && debuggerUrl() === undefined) observed.fault = `ran for over ${limitMs / 1000} s`;
    if (heapBytes + bufferBytes - observed.heapBytes > limitBytes) observed.fault = 'took a quarter of the free memory';
    return observed.fault !== undefined;
  }

  #tell(level: Problem['level'], { label }: WatchedHandler, subject: unknown, what: string): void {
    const { id, kind, size } = (subject ?? {}) as { id?: string; kind?: string; size?: unknown };
    const at = id === undefined || !(kind ?? size) ? 'mesh' : address(kind ? 'entity' : 'container', id);
    this.report({ level, address: at, message: `${label} ${what}.` });
  }
}
