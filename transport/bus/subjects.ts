import type { ActorKey } from '../../runtime/base/actor-key.ts';

/** Every subject that hosts use among themselves. The NATS bus puts `seamline.<mesh>.` before each. */
export const subjects = {
  heartbeat: 'ownership.heartbeat',
  /** The heartbeats that only the coordinator needs, and each one's way back to its own host. */
  quietHeartbeat: 'ownership.quiet',
  echo: (id: string): string => `ownership.echo.${id}`,
  /** A host is in a slow handler or another long step, so its heartbeats will be late. */
  stalled: 'ownership.stalled',
  coordinator: 'ownership.coordinator',
  host: (id: string): string => `ownership.host.${id}`,
  /** Mail that carries an entity. It is numbered together with the mail on `inbox`. */
  handover: (key: ActorKey): string => `handover.${key}`,
  /** The actor has started, so whoever waits for it can stop waiting. It is in order with its inbox. */
  up: (key: ActorKey): string => `entity.up.${key}`,
  inbox: (key: ActorKey): string => `entity.inbox.${key}`,
  stream: (key: ActorKey): string => `entity.stream.${key}`,
  replies: (asker: string): string => `entity.reply.${asker}`,
  /** The mirror's: hosts' news of their journals, and queries. */
  search: 'entity.search',
  searchReceipts: (host: string): string => `entity.search.receipt.${host}`,
  searchAnswers: (host: string): string => `entity.search.answer.${host}`,
  /** Players' sockets, between hosts of two releases. */
  relay: (host: string): string => `entity.relay.${host}`,
  announcements: 'entity.announce',
} as const;

/** Heartbeats and leases. A bus carries them apart from the rest, so that they never queue behind replication. */
export const isOwnershipSubject = (subject: string): boolean => subject.split('.', 1)[0] === 'ownership';
