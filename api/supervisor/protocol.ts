import type { HostState } from '../../runtime/schema/status.ts';

/** The descriptors of a host process's two pipes. 3 is Node's own channel, which carries players' sockets. */
export const pipes = { control: 4, bulk: 5 } as const;

export const pulseMs = 250;

/** What a host process tells its supervisor at each pulse, from when it has joined. */
export interface Pulse {
  readonly state: HostState;
  /** Why it should be sent no players, if there is a reason. */
  readonly unreadiness: string | undefined;
  /** The mesh is switching to its release. */
  readonly isSwitching?: boolean;
}

/** A standby passes them on to the release in charge. */
export const takesPlayers = ({ state, unreadiness }: Pulse): boolean =>
  state === 'Serving' || (state === 'Standby' && unreadiness === undefined);
