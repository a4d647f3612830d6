import type { HandlerTimer } from '../../runtime/simulation/ports.ts';
import type { Clock } from '../../transport/clock/clock.ts';

/** Further handlers are counted together, so that a metric's labels are bounded. */
const maxHandlers = 500;
const other = '(other)';

export interface HandlerTotal {
  readonly kind: string;
  readonly handler: string;
  calls: number;
  ms: number;
}

/** Times one host's handlers, for as long as somebody keeps asking. While nobody does, it costs nothing. */
export class Profiler implements HandlerTimer {
  isOn = false;
  /** Of all the time for which it has been on. */
  readonly totals: HandlerTotal[] = [];
  readonly #byKind = new Map<string, Map<string, HandlerTotal>>();
  /** All the time charged so far. It is subtracted from the clock, so a handler is not charged for those nested in it. */
  #chargedMs = 0;
  #until = 0;
  #timer: unknown;

  constructor(private readonly clock: Clock) {}

  keepOn(ms: number): void {
    const until = this.clock.now() + ms;
    if (this.isOn && until <= this.#until) return;
    this.stop();
    this.isOn = true;
    this.#until = until;
    this.#timer = this.clock.setTimeout(() => (this.isOn = false), ms);
  }

  stop(): void {
    if (this.isOn) this.clock.clearTimeout(this.#timer);
    this.isOn = false;
  }

  begin(): number {
    return this.clock.now() - this.#chargedMs;
  }

  end(kind: string, handler: string, began: number): void {
    const ms = Math.max(0, this.begin() - began);
    const total = this.#totalOf(kind, handler);
    this.#chargedMs += ms;
    total.calls++;
    total.ms += ms;
  }

  #totalOf(kind: string, handler: string): HandlerTotal {
    const handlers = this.#byKind.get(kind);
    const known = handlers?.get(handler);
    if (known) return known;
    if (this.totals.length >= maxHandlers && kind !== other) return this.#totalOf(other, other);
    const total = { kind, handler, calls: 0, ms: 0 };
    this.#byKind.set(kind, (handlers ?? new Map<string, HandlerTotal>()).set(handler, total));
    this.totals.push(total);
    return total;
  }
}
