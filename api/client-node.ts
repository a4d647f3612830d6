import { WebSocket } from 'ws';
import { connectOn } from '../client/connect.ts';
import { platformWith } from '../client/platform.ts';
import type { connect as connectInPage } from './client.ts';

export * from '../client/exports.ts';

/** The same client for Node, which before version 22 has no WebSocket of its own. */
export const connect: typeof connectInPage = (world, options) =>
  connectOn(platformWith(WebSocket as never), world, options);
