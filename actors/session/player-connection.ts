import type { ClientMessage, CloseReason, Hello, Notice } from '../../transport/wire/play-protocol.ts';

export interface ConnectionListener {
  message(message: Exclude<ClientMessage, readonly ['hello', Hello]>, bytes: number): void;
  closed(): void;
}

/** What a session uses of a client's socket, which the gateway owns. */
export interface PlayerConnection {
  /** Nothing is passed on until a session takes the connection. */
  listener: ConnectionListener | undefined;
  readonly isOpen: boolean;
  /** How many bytes the next frame may have, and whether it should be empty. */
  readonly flow: { readonly room: number; readonly isFull: boolean };
  /** Whether the client has stopped reading. One on a slow link has not. */
  isStalled(now: number): boolean;
  welcome(notice: Extract<Notice, { type: 'welcome' }>): void;
  /** Tells the client, if it has changed. */
  setSpeed(speed: number): void;
  notify(notice: Notice): void;
  send(bytes: Uint8Array): void;
  /** The frame goes out with the other clients' frames, or before whatever is sent next. */
  stage(frame: Uint8Array): void;
  close(reason: CloseReason, message: string): void;
}
