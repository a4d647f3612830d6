import type { PortalLink } from './portal-link.ts';

/** What a script can subscribe to. Events are sent only while someone listens, and any may be lost. */
export type MeshEvent =
  /** Between containers; `from` is null on a login. `lateTicks` is 0 if it came before the next tick. */
  | {
      readonly type: 'handover';
      readonly id: string;
      readonly from: string | null;
      readonly to: string;
      readonly lateTicks: number;
      /** Mesh time from the start of the tick that sent it to its arrival. */
      readonly ms: number;
    }
  /** Between scopes. */
  | {
      readonly type: 'crossed';
      readonly id: string;
      readonly portal: string;
      readonly from: string;
      readonly to: string;
    }
  | { readonly type: 'refused'; readonly id: string; readonly portal: string; readonly reason: string }
  /** A handler of `id` that borrowed has ended. `ms` is how long it waited for its loans. */
  | {
      readonly type: 'loan';
      readonly id: string;
      readonly of: readonly string[];
      readonly isUndone: boolean;
      readonly ms: number;
    }
  | { readonly type: 'link'; readonly portal: string; readonly link: PortalLink };
