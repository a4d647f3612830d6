import type { StreamConfig } from 'nats';
import { maxEntryBytes } from '../store/store.ts';

/** An entry with its headers. */
export const largestMessageBytes = maxEntryBytes + 4096;

/** Half of the fence: an append that lost its place is caught by its id for this long. */
const duplicateWindowNs = 120e9;

/** In a stream's metadata while a replica is being rebuilt: how many replicas it is to have again. */
export const repairKey = 'seamline.replicas';

export function configOf(name: string, prefix: string, replicas: number, maxBytes: number | undefined): object {
  return {
    name,
    subjects: [`${prefix}*`],
    num_replicas: replicas,
    max_bytes: maxBytes,
    storage: 'file',
    retention: 'limits',
    // At a limit, refuse new entries and never drop old ones.
    discard: 'new',
    duplicate_window: duplicateWindowNs,
    // Followers answer direct gets, and can be behind.
    allow_direct: false,
  };
}

/** Says what is wrong with a stream that would lose journals, or could not keep them. */
export function unsafeSettings(config: StreamConfig & { persist_mode?: string }): string | undefined {
  const { name, max_msg_size: maxMessageBytes } = config;
  // Each has whether it applies, what it does, and the flag that mends it if the stream can be edited.
  const settings: [unknown, string, string?][] = [
    [(config.discard as string) !== 'new', 'it discards old entries', '--discard new'],
    [config.max_age > 0, 'max_age deletes entries', '--max-age 0'],
    [config.max_msgs_per_subject > 0, 'max_msgs_per_subject cuts journals short', '--max-msgs-per-subject=-1'],
    [maxMessageBytes > 0 && maxMessageBytes < largestMessageBytes, 'max_msg_size is too small', '--max-msg-size=-1'],
    [config.no_ack, 'no_ack leaves appends unanswered', '--ack'],
    [config.subject_transform, 'subject_transform renames journals', '--no-transform'],
    [(config.storage as string) !== 'file', 'its storage is memory'],
    [(config.retention as string) !== 'limits', `its retention is ${config.retention}`],
    [config.persist_mode === 'async', 'its persist_mode is async'],
    [config.sources?.length, 'it takes entries from other streams'],
    [config.sealed, 'it is sealed'],
    [config.deny_purge, 'deny_purge keeps journals from being trimmed'],
  ];
  const found = settings.filter(([applies]) => applies);
  if (found.length === 0) return undefined;
  const mend = found.every(([, , flag]) => flag)
    ? `Run: nats stream edit ${name} ${found.map(([, , flag]) => flag).join(' ')}`
    : 'Export the world, and import it under a new mesh name.';
  return `The NATS stream ${name} is not safe for journals: ${found.map(([, fault]) => fault).join(', and ')}. ${mend}`;
}
