import { diff } from '../base/patch.ts';
import type { Fields } from '../base/value.ts';
import { type FrameOp, FrameOpType } from './frame-op.ts';

const nothing = new Uint8Array(0);

/** This frame's changes of state, encoded. Most holders of an entity need the same one, so it is worked out once. */
export class StateOps {
  #bySlot: Map<number, { readonly from: Fields; readonly bytes: Uint8Array }> | undefined;

  constructor(private readonly encode: (op: FrameOp) => Uint8Array) {}

  /** Empty if the two are equal. `to` is the replica store's. */
  of(slot: number, from: Fields, to: Fields): Uint8Array {
    if (from === to) return nothing;
    const known = (this.#bySlot ??= new Map()).get(slot);
    if (known?.from === from) return known.bytes;
    const patch = diff(from, to);
    const bytes = patch ? this.encode([FrameOpType.state, slot, patch]) : nothing;
    this.#bySlot.set(slot, { from, bytes });
    return bytes;
  }

  clear(): void {
    this.#bySlot = undefined;
  }
}
