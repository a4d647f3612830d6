import { encodedBytes, headerBytes, rememberBytes, scalarBytes } from './size.ts';
import { type Fields, isFields, ownField } from './value.ts';

/** An undefined value removes the key. */
export type KeyChange = readonly [key: string, value: unknown];

/** A smaller record is quicker to copy than to keep track of. */
const leastKeys = 48;

/**
 * One version of a large record in an entity's state, as the version before it and what changed. The record is copied
 * only when something reads it whole, so many edits between two commits share one copy.
 */
export class EditedRecord {
  /** The version before, and what was done to it. Dropped once this one has been copied out. */
  step: { readonly from: EditedRecord; readonly changes: readonly KeyChange[] } | undefined;
  /** This version, or while there is a step, the last one before it that was copied out. */
  #fields: Fields;
  /** The keys that differ from `#fields`. It is handed on to the next version, and made again after an undo. */
  #overlay: Map<string, unknown> | undefined;

  private constructor(
    fields: Fields,
    private readonly count: number,
    private readonly entryBytes: number,
  ) {
    this.#fields = fields;
    rememberBytes(this, headerBytes(count) + entryBytes);
  }

  /** Undefined for anything but a large record. */
  static of(held: unknown): EditedRecord | undefined {
    if (held instanceof EditedRecord) return held;
    const count = isFields(held) ? Object.keys(held).length : 0;
    if (count < leastKeys) return undefined;
    return new EditedRecord(held as Fields, count, encodedBytes(held) - headerBytes(count));
  }

  get value(): Fields {
    if (!this.step) return this.#fields;
    const fields: Record<string, unknown> = {};
    const last = this.#lastCopied();
    for (const key in last.#fields) fields[key] = last.#fields[key];
    for (const [key, value] of this.changesSince(last)!) {
      if (value === undefined) delete fields[key];
      else fields[key] = value;
    }
    this.step = this.#overlay = undefined;
    rememberBytes(fields, encodedBytes(this));
    return (this.#fields = Object.freeze(fields));
  }

  get(key: string): unknown {
    const overlay = this.#currentOverlay();
    return overlay.has(key) ? overlay.get(key) : ownField(this.#fields, key);
  }

  with(changes: readonly KeyChange[]): EditedRecord {
    let { count, entryBytes } = this;
    const overlay = this.#currentOverlay();
    for (const [key, value] of changes) {
      for (const [sign, entry] of [[-1, this.get(key)] as const, [1, value] as const]) {
        if (entry === undefined) continue;
        count += sign;
        entryBytes += sign * (scalarBytes(key) + encodedBytes(entry));
      }
      overlay.set(key, value);
    }
    this.#overlay = undefined;
    const next = new EditedRecord(this.#fields, count, entryBytes);
    next.step = { from: this, changes };
    next.#overlay = overlay;
    return next;
  }

  /** Oldest first. Undefined if this version no longer knows how it came from that one. */
  changesSince(earlier: unknown): KeyChange[] | undefined {
    const steps: (readonly KeyChange[])[] = [];
    for (let { step } = this; step; step = step.from.step) {
      steps.push(step.changes);
      if (step.from === earlier || (!step.from.step && step.from.#fields === earlier)) return steps.reverse().flat();
    }
    return undefined;
  }

  #lastCopied(): EditedRecord {
    let { from } = this.step!;
    while (from.step) from = from.step.from;
    return from;
  }

  #currentOverlay(): Map<string, unknown> {
    if (this.#overlay) return this.#overlay;
    if (!this.step) return (this.#overlay = new Map());
    const last = this.#lastCopied();
    this.#fields = last.#fields;
    return (this.#overlay = new Map(this.changesSince(last)));
  }
}

const slotsBySection = new WeakMap<Fields, Fields>();

/** A section's fields as it holds them, in which a large record may be an `EditedRecord`. */
export const slotsOf = (section: Fields): Fields => slotsBySection.get(section) ?? section;

export const valueOf = (slot: unknown): unknown => (slot instanceof EditedRecord ? slot.value : slot);

/** The frozen section with those slots. To every other reader it is plain data. */
export function sectionOf(slots: Fields): Fields {
  if (!Object.values(slots).some((slot) => slot instanceof EditedRecord)) return Object.freeze(slots);
  const section = {};
  for (const [key, slot] of Object.entries(slots))
    Object.defineProperty(section, key, { enumerable: true, get: () => valueOf(slot) });
  slotsBySection.set(section, slots);
  return Object.freeze(section);
}

/** The key under which `self.state` and its like give their slots, for `edit`. */
export const slotsKey = Symbol('slots');
