import { splitLink, typeOf } from './addresses.ts';
import { ask, isAboutNothing } from './admin.ts';

/** An entity is in no container for a moment during each handover. */
const missesToLeave = 3;
const peekable = ['container', 'entity', 'portal'];

/** What is selected, and what the mesh has said of it. */
export class Selection {
  /** Null if it is not loaded, and undefined until that is known. */
  description: unknown;
  /** Why there is none. `isMissing` means that nothing has this address. */
  failure: { readonly message: string; readonly isMissing: boolean } | undefined;
  /** Describing a thing loads it, so that is done once, and not with each poll. */
  #mayLoad = true;
  #isPeeked = false;
  #misses = 0;

  constructor(
    readonly address: string,
    /** The address is not enough: every host has a `mesh`, and two have a container while it moves. */
    readonly sessionId?: string,
  ) {}

  async poll(): Promise<void> {
    const { target } = splitLink(this.address);
    try {
      if (peekable.includes(typeOf(target))) await this.#peek(target);
      else if (target !== 'mesh') await this.#describeOnce(target);
    } catch (error) {
      this.description = null;
      this.failure = { message: (error as Error).message, isMissing: isAboutNothing(error) };
    }
  }

  async #peek(address: string): Promise<void> {
    const description = await ask<{ identity?: string | null } | null>('mesh', 'sys.peek', { address }, 4);
    if (description !== null) {
      Object.assign(this, { description, failure: undefined });
      this.#isPeeked = true;
      this.#misses = 0;
      // A pawn that goes has logged out, and to ask for it loads no container.
      this.#mayLoad = typeof description.identity === 'string';
    } else if (typeOf(address) !== 'entity') {
      Object.assign(this, { description, failure: undefined });
    } else if (!this.#isPeeked || ++this.#misses >= missesToLeave) {
      if (this.#isPeeked && !this.#mayLoad) this.description = null;
      this.#isPeeked = false;
      await this.#describeOnce(address);
    }
  }

  async #describeOnce(address: string): Promise<void> {
    if (!this.#mayLoad) return;
    this.#mayLoad = false;
    this.description = await ask(address, 'sys.describe', undefined, 4);
    this.failure = undefined;
  }
}
