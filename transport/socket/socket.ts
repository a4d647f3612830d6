export interface SocketListener {
  message(bytes: Uint8Array): void;
  /** The client has read everything that was sent before the ping. */
  pong(): void;
  closed(): void;
}

/** The gateway's end of one client's connection. */
export interface Socket {
  /** Sent, but not yet taken by the operating system. */
  readonly bufferedBytes: number;
  /** Counts a new guest against the client's address. False if that address has had its share. */
  admitGuest(): boolean | Promise<boolean>;
  listen(listener: SocketListener): void;
  send(bytes: Uint8Array): void;
  ping(): void;
  close(): void;
}

/** The same socket, but whatever it hears reaches its listener through `relay`. `closed` is told at once. */
export const relayed = (socket: Socket, relay: (tell: () => void) => void, closed?: () => void): Socket => ({
  get bufferedBytes() {
    return socket.bufferedBytes;
  },
  admitGuest: () => socket.admitGuest(),
  listen: (listener) =>
    socket.listen({
      message: (bytes) => relay(() => listener.message(bytes)),
      pong: () => relay(() => listener.pong()),
      closed: () => {
        closed?.();
        relay(() => listener.closed());
      },
    }),
  send: (bytes) => socket.send(bytes),
  ping: () => socket.ping(),
  close: () => socket.close(),
});
