export type Receive = (bytes: Uint8Array) => void;

/**
 * At-most-once publish and subscribe, in order per publisher within the `ownership` family and within the rest.
 * A subject is dot-separated tokens of letters, digits, `_` and `-`, and its first token is its family.
 */
export interface Bus {
  /**
   * Never delivers before it returns, and drops the message while disconnected. Publishers hear themselves.
   * The bytes belong to the bus from here on, and receivers must not change them.
   */
  publish(subject: string, bytes: Uint8Array): void;
  /** Returns the function that ends the subscription. */
  subscribe(subject: string, receive: Receive): () => void;
  /** Sends what is still buffered, then ends every subscription. */
  close(): Promise<void>;
}
