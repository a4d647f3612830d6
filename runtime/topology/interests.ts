/** A container's key, which stands for its lease, or an instance's, which stands for its rows. */
export type Topic = string;

export const isScopeTopic = (topic: Topic): boolean => topic.includes('/');

/** A topic is dropped after this many sweeps with no use. */
const lingerSweeps = 3;

/** A host's subscriptions to the coordinator's tables. A topic is subscribed to for as long as it is being read. */
export class Interests {
  /** Topics that the coordinator has yet to be told of: true to follow, false to stop. */
  readonly untold = new Map<Topic, boolean>();
  /** Called when there is something to tell. */
  changed = (): void => {};
  readonly #topics = new Map<Topic, { idleSweeps: number; isKnown: boolean }>();

  topics(): Iterable<Topic> {
    return this.#topics.keys();
  }

  /** Returns whether the coordinator has answered. */
  use(topic: Topic): boolean {
    const known = this.#topics.get(topic);
    if (known) known.idleSweeps = 0;
    else this.ask(topic);
    return known?.isKnown === true;
  }

  /** Whether it has been used since the last sweep. */
  isFresh(topic: Topic): boolean {
    return this.#topics.get(topic)?.idleSweeps === 0;
  }

  /** Asks for it, even if it is known already. */
  ask(topic: Topic): void {
    this.#topics.set(topic, { idleSweeps: 0, isKnown: false });
    this.#tell(topic, true);
  }

  /** The coordinator also sends, unasked, what a host needs to run a container. */
  answered(topic: Topic): void {
    if (!this.#topics.has(topic)) this.ask(topic);
    this.#topics.get(topic)!.isKnown = true;
  }

  /** For a coordinator that knows nothing of this host. */
  retell(): void {
    this.untold.clear();
    for (const topic of this.#topics.keys()) this.#tell(topic, true);
  }

  /** Drops the topics that have gone unused, and returns them. */
  sweep(): Topic[] {
    const dropped: Topic[] = [];
    for (const [topic, state] of this.#topics) if (++state.idleSweeps > lingerSweeps) dropped.push(topic);
    for (const topic of dropped) {
      this.#topics.delete(topic);
      this.#tell(topic, false);
    }
    return dropped;
  }

  #tell(topic: Topic, isFollowed: boolean): void {
    this.untold.set(topic, isFollowed);
    this.changed();
  }
}
