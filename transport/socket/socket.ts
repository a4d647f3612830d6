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
  listen(listener: SocketListener): void;
  send(bytes: Uint8Array): void;
  ping(): void;
  close(): void;
}
