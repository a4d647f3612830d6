export interface SocketListener {
  message(text: string): void;
  /** The client has read everything that was sent before the ping. */
  pong(): void;
  closed(): void;
}

/** The gateway's end of one client's connection. */
export interface Socket {
  /** Sent, but not yet taken by the operating system. */
  readonly bufferedBytes: number;
  /** Counts a new guest against the client's address. False if that address has had its share. */
  admitGuest(): boolean;
  listen(listener: SocketListener): void;
  send(bytes: Uint8Array): void;
  ping(): void;
  close(): void;
}
