import type { ActorKey } from '../../runtime/base/actor-key.ts';
import { addTo, removeFrom } from '../../runtime/base/sets.ts';
import type { Ledger } from '../../runtime/durable/ledger.ts';
import { Pipe } from '../../runtime/messaging/pipe.ts';
import type { Heartbeat } from '../../runtime/placement/failure-detector.ts';
import type { FeedPacket, Report, Status, Update } from '../../runtime/placement/feed.ts';
import type { PlacementTable } from '../../runtime/placement/placement-table.ts';
import { isScopeTopic, type Topic } from '../../runtime/topology/interests.ts';
import { sharedSheet } from '../../runtime/topology/rows.ts';
import type { Archive } from '../scope/archive.ts';
import type { HostContext } from '../shared/host-context.ts';
import { Follower } from './follower.ts';

export type FeedContext = Pick<HostContext, 'detector' | 'order'>;

export interface FeedOwner {
  readonly generation: number;
  readonly tables: PlacementTable;
  readonly ledger: Ledger;
  readonly archive: Archive;
  hearStatus(host: string, status: Status): void;
  decideSoon(): void;
}

/** So that feeding every host after an election does not hold up the game for long at a time. */
const itemsPerTurn = 4096;
/** A host that has missed more changes to the shared sheet than this is sent all of it. */
const maxRecent = 4096;

/** Sends each host the rows that it reads, and their changes, once they are committed. */
export class Feed {
  readonly #followers = new Map<string, Follower>();
  /** Each host's latest session, even one that was given up. */
  readonly #sessions = new Map<string, number>();
  readonly #following = new Map<Topic, Set<Follower>>();
  /** The followers that may have rows to be sent, in the order that they are served. */
  readonly #owed = new Set<Follower>();
  /** The row that each of the shared sheet's latest versions changed. */
  readonly #recent: string[] = [];
  /** The hosts that report only to the coordinator, and that it vouches for. */
  readonly #roster = new Map<string, Heartbeat>();

  constructor(
    private readonly context: FeedContext,
    private readonly owner: FeedOwner,
  ) {
    const { tables } = owner;
    tables.sheets.onChange.push((sheet, id) => {
      if (sheet === sharedSheet && this.#recent.push(id) > 2 * maxRecent) this.#recent.splice(0, maxRecent);
      // An instance that goes to the archive has not changed.
      if (!owner.archive.isResident(sheet)) return;
      for (const follower of this.#following.get(sheet) ?? []) this.#owe(follower).oweRow(sheet, id);
    });
    tables.onLease.push((key, _, { host, from }) => {
      const owners = [host, from].flatMap((id) => this.#followers.get(id ?? '') ?? []);
      for (const follower of [...(this.#following.get(key) ?? []), ...owners]) this.#offerLease(follower, key);
    });
  }

  /** Whether some host has yet to be sent rows of this sheet. */
  isSending(sheet: string): boolean {
    return [...(this.#following.get(sheet) ?? [])].some((follower) => follower.awaits(sheet));
  }

  /** Whether every host that may run game code has the container's row as it now stands, if it holds that sheet. */
  isTold(table: 'places' | 'splits', key: ActorKey): boolean {
    const sheet = this.owner.tables.sheetOf(key);
    const isUnfed = ({ id, state }: Heartbeat): boolean =>
      (state === 'Serving' || state === 'Draining') && !this.#followers.has(id);
    if (this.context.detector.alive.some(isUnfed)) return false;
    return ![...(this.#following.get(sheet) ?? [])].some((follower) => follower.lacks(sheet, table, key));
  }

  isFollowed(key: ActorKey): boolean {
    return this.#following.has(key);
  }

  receive(host: string, { generation, session, packet }: FeedPacket<Report>): void {
    if (generation !== this.owner.generation) return;
    // A host joins once it has the tables. One whose name is taken does not count as alive, and gets none.
    const isFirst = packet!.number === 1 && session > (this.#sessions.get(host) ?? 0);
    if (isFirst && this.context.detector.has(host)) this.#open(host, session);
    if (session === this.#sessions.get(host)) this.#followers.get(host)?.pipe.receive(packet!);
  }

  /** Tells a host that has no feed, as when it was wrongly taken for dead, to open a new one. */
  recall(host: string): void {
    if (!this.#followers.has(host))
      this.context.order(host, { type: 'feed', generation: this.owner.generation, session: 0 });
  }

  /** Call it once a heartbeat. */
  review(): void {
    const { detector } = this.context;
    for (const follower of this.#followers.values()) {
      if (detector.isDead(follower.host)) this.#close(follower);
      else follower.pipe.poll();
    }
    for (const host of this.#sessions.keys()) {
      if (!detector.beatOf(host)) this.#sessions.delete(host);
      else if (!detector.isDead(host)) this.recall(host);
    }
    const quiet = new Map(detector.peers.filter(({ isQuiet }) => isQuiet).map((beat) => [beat.id, beat]));
    for (const id of new Set([...quiet.keys(), ...this.#roster.keys()])) {
      if (quiet.has(id) !== this.#roster.has(id)) for (const { roster } of this.#followers.values()) roster?.add(id);
      if (quiet.has(id)) this.#roster.set(id, quiet.get(id)!);
      else this.#roster.delete(id);
    }
    for (const follower of this.#followers.values()) this.#sendRoster(follower);
  }

  /** Reads pages from the tables as they stand, to be sent once that is committed. */
  flush(): void {
    const { owner } = this;
    let budget = itemsPerTurn;
    for (const follower of Array.from(this.#owed)) {
      if (budget <= 0) return owner.decideSoon();
      if (follower.gated || !follower.pipe.hasRoom) continue;
      this.#owed.delete(follower);
      if (!follower.isOwed) continue;
      const { page, items } = follower.takePage(owner.tables);
      budget -= items;
      if (follower.isOwed) this.#owed.add(follower);
      follower.gated = page;
      owner.ledger.afterCommit(() => {
        follower.gated = undefined;
        follower.pipe.send(page);
        if (follower.isOwed) owner.decideSoon();
      });
    }
  }

  #open(host: string, session: number): void {
    const { generation } = this.owner;
    const before = this.#followers.get(host);
    if (before) this.#close(before);
    const pipe = new Pipe<Update, Report>(
      (packet) => this.context.order(host, { type: 'feed', generation, session, packet }),
      (report) => this.#hear(follower, report),
    );
    const follower: Follower = new Follower(host, pipe);
    this.#followers.set(host, follower);
    this.#sessions.set(host, session);
    this.#add(follower, sharedSheet);
  }

  #close(follower: Follower): void {
    for (const topic of follower.topics) removeFrom(this.#following, topic, follower);
    this.#followers.delete(follower.host);
    this.#owed.delete(follower);
  }

  #hear(follower: Follower, { version, follow, unfollow, statuses }: Report): void {
    const { tables, archive } = this.owner;
    const { host } = follower;
    if (version !== undefined) {
      const missed = tables.sheets.version - version;
      this.#owe(follower).oweRow(sharedSheet);
      if (version < 0 || missed < 0 || missed > this.#recent.length) follower.oweSheet(sharedSheet);
      else for (const id of this.#recent.slice(this.#recent.length - missed)) follower.oweRow(sharedSheet, id);
      for (const key of tables.heldBy.get(host) ?? []) this.#offerLease(follower, key);
    }
    for (const topic of unfollow) {
      follower.topics.delete(topic);
      follower.cancel(topic);
      removeFrom(this.#following, topic, follower);
    }
    for (const topic of follow) {
      if (isScopeTopic(topic)) {
        if (this.#add(follower, topic))
          archive.withScope(topic, () => follower.topics.has(topic) && this.#owe(follower).oweSheet(topic));
      } else {
        this.#add(follower, topic);
        archive.withKey(topic, () => follower.topics.has(topic) && this.#offerLease(follower, topic));
      }
    }
    for (const status of statuses) this.owner.hearStatus(host, status);
  }

  #offerLease(follower: Follower, key: ActorKey): void {
    if (this.#followers.get(follower.host) !== follower) return;
    const sheet = this.owner.tables.sheetOf(key);
    if (this.#add(follower, sheet)) follower.oweSheet(sheet);
    this.#owe(follower).oweLease(key);
  }

  #sendRoster(follower: Follower): void {
    if (follower.roster?.size === 0 || !follower.pipe.hasRoom) return;
    const ids = [...(follower.roster ?? this.#roster.keys())];
    const vouched = ids.flatMap((id) => this.#roster.get(id) ?? []);
    const left = ids
      .filter((id) => !this.#roster.has(id))
      .map((id) => [id, this.context.detector.missedBy(id)] as const);
    follower.pipe.send({ sheets: [], leases: [], roster: { isWhole: !follower.roster, vouched, left } });
    follower.roster = new Set();
  }

  /** Returns whether it is new. */
  #add(follower: Follower, topic: Topic): boolean {
    if (follower.topics.has(topic)) return false;
    follower.topics.add(topic);
    addTo(this.#following, topic, follower);
    return true;
  }

  #owe(follower: Follower): Follower {
    if (this.#followers.get(follower.host) === follower) this.#owed.add(follower);
    return follower;
  }
}
