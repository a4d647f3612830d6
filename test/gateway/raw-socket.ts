import { decodeFromGateway } from '../../transport/wire/frame-reader.ts';

/** A virtual socket with no SDK behind it. `notices` has all that the gateway has said besides frames. */
export function dialRaw(mesh, greeting: Uint8Array | null, host = '*') {
  const notices: any[] = [];
  const message = (bytes) => {
    const decoded = decodeFromGateway(bytes);
    if (decoded.type !== 'frame') notices.push(decoded);
  };
  const line = mesh.virtual
    .platform()
    .dial(host, { opened: () => greeting && line.send(greeting), message, closed() {} });
  return { notices, send: (bytes) => line.send(bytes) };
}
