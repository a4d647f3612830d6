import { packPlain } from './plain-pack.ts';
import { type ClientMessage, messageTypes } from './play-protocol.ts';

export const encodeClientMessage = (message: ClientMessage): Uint8Array =>
  message[0] === 'hello'
    ? new TextEncoder().encode(JSON.stringify(message))
    : packPlain([messageTypes.indexOf(message[0]), ...message.slice(1)]);
