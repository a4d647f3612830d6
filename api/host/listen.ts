import { once } from 'node:events';
import type { AddressInfo, Server } from 'node:net';
import { messageOf, SeamlineError } from '../../runtime/base/error.ts';

/** Gives the URL at which the server is now listening. */
export async function listen(server: Server, port: number, bind: string): Promise<string> {
  try {
    await once(server.listen(port, bind), 'listening');
  } catch (error) {
    const isTaken = (error as NodeJS.ErrnoException).code === 'EADDRINUSE';
    const why = isTaken ? 'another program has it. Stop that, or choose another port' : messageOf(error);
    throw new SeamlineError('BadOption', `Port ${port} on ${bind} cannot be used: ${why}.`, { cause: error });
  }
  const { address, family, port: given } = server.address() as AddressInfo;
  return `http://${family === 'IPv6' ? `[${address}]` : address}:${given}`;
}
