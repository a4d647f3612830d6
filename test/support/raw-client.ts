import { encodeClientMessage } from '../../transport/wire/client-writer.ts';
import { protocolVersion } from '../../transport/wire/play-protocol.ts';

export const hello = (fields = {}) =>
  encodeClientMessage(['hello', { protocol: protocolVersion, client: 'raw', resume: false, ...fields }]);

/** Any message after the hello, unchecked. */
export const message = (...parts) => encodeClientMessage(parts as any);
