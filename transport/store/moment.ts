import type { Entry } from './store.ts';

export interface NamedEntry extends Entry {
  readonly journal: string;
}

/** A store's journals as they all were at one instant, which is what a crash at that instant would have left. */
export interface Moment {
  readonly entryCount: number;
  /** By their journals' names, and then by sequence. */
  entries(): Iterable<NamedEntry>;
  close(): Promise<void>;
}

export interface Progress {
  /** An export from NATS is `copying` and then `writing`. An import is `checking` and then `writing`. */
  readonly step: 'copying' | 'checking' | 'writing';
  /** How much of the step is done, from 0 to 1. */
  readonly fraction: number;
}

export interface Watch {
  readonly onProgress?: (progress: Progress) => void;
  /** Stops the work, which then rejects with the signal's reason. */
  readonly signal?: AbortSignal;
}

export interface MomentSource {
  moment(watch: Watch): Promise<Moment>;
}

/** Tells of progress, and throws if the work is to stop. */
export function tell({ onProgress, signal }: Watch, step: Progress['step'], fraction: number): void {
  signal?.throwIfAborted();
  onProgress?.({ step, fraction });
}

export function momentOf(entries: NamedEntry[]): Moment {
  entries.sort((a, b) => (a.journal === b.journal ? a.sequence - b.sequence : a.journal < b.journal ? -1 : 1));
  return { entryCount: entries.length, entries: () => entries, close: async () => {} };
}
