/** A message with its number, or only an acknowledgement. */
export interface PipePacket<T> {
  /** How many messages the sender has had. */
  readonly ack: number;
  readonly number?: number;
  readonly message?: T;
}

const windowSize = 8;

/** One end of an ordered, reliable exchange over the bus. It is not journaled: a new end needs a new one opposite. */
export class Pipe<Out, In> {
  readonly #unacknowledged: Out[] = [];
  readonly #early = new Map<number, In>();
  #acknowledged = 0;
  #received = 0;
  /** The number of the last message that had been sent at the last poll. */
  #polled = 0;

  constructor(
    private readonly transmit: (packet: PipePacket<Out>) => void,
    private readonly deliver: (message: In) => void,
  ) {}

  get hasRoom(): boolean {
    return this.#unacknowledged.length < windowSize;
  }

  /** The messages that the other end may not have had. */
  get unacknowledged(): readonly Out[] {
    return this.#unacknowledged;
  }

  send(message: Out): void {
    this.transmit({ ack: this.#received, number: this.#acknowledged + this.#unacknowledged.push(message), message });
  }

  receive({ ack, number, message }: PipePacket<In>): void {
    if (ack > this.#acknowledged) this.#acknowledged += this.#unacknowledged.splice(0, ack - this.#acknowledged).length;
    if (number === undefined) return;
    if (number > this.#received) this.#early.set(number, message!);
    for (let next; (next = this.#early.get(this.#received + 1)); ) {
      this.#early.delete(++this.#received);
      this.deliver(next);
    }
    this.transmit({ ack: this.#received });
  }

  /** Sends again what has been out since the last call. */
  poll(): void {
    const overdue = this.#unacknowledged.slice(0, Math.max(0, this.#polled - this.#acknowledged));
    for (const [index, message] of overdue.entries())
      this.transmit({ ack: this.#received, number: this.#acknowledged + index + 1, message });
    this.#polled = this.#acknowledged + this.#unacknowledged.length;
  }
}
