import { type Connection, type ConnectionOptions, useConnectionBy } from '../client/react/use-connection.ts';
import type { Contract } from '../runtime/schema/contract.ts';
import type { World } from '../runtime/schema/define-world.ts';
import { connect } from './client.ts';

export { useAnnouncement, useEvent } from '../client/react/events.ts';
export { useClient, useEntities, useEntity, useMe, useStatus } from '../client/react/selectors.ts';
export { type Command, type CommandResult, useCommand } from '../client/react/use-command.ts';
export type { Connection, ConnectionOptions };

/** Connects while the component is mounted, and again when `url` or a `token` string changes. */
export const useConnection = <W extends Contract>(world: World<W>, options: ConnectionOptions): Connection<W> =>
  useConnectionBy(connect, world, options);
