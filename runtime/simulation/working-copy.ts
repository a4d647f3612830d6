import { quote, SeamlineError } from '../base/error.ts';
import type { Fields } from '../base/value.ts';
import { conformSection, type Section, sections, type Sections } from '../entity/record.ts';
import type { KindModel } from '../schema/model.ts';
import { SectionAccess, sectionProxy } from './section-proxy.ts';

/** What `self.borrow` gives. */
export type Borrowed = Readonly<{ id: string; kind: string } & Record<Section, Record<string, unknown>>>;

/**
 * Another entity's state, as one run of one handler changes it. It is a copy even if the entity is in the same container,
 * so that nothing else in the handler, such as `see`, can tell where the entity is.
 */
export class WorkingCopy {
  readonly view: Borrowed;
  readonly sections: Record<Section, Fields>;
  isOpen = true;

  constructor(
    readonly id: string,
    readonly kind: KindModel,
    private readonly original: Sections,
  ) {
    this.sections = { state: original.state, ownerState: original.ownerState, serverState: original.serverState };
    const [state, ownerState, serverState] = sections.map((name) => sectionProxy(new BorrowedSection(this, name)));
    this.view = Object.freeze({ id, kind: kind.name, state, ownerState, serverState });
  }

  get isChanged(): boolean {
    return sections.some((name) => this.sections[name] !== this.original[name]);
  }

  /** Throws unless what has changed fits the entity's schemas. */
  check(): void {
    for (const name of sections) {
      if (this.sections[name] === this.original[name]) continue;
      this.sections[name] = conformSection(
        this.kind,
        name,
        this.sections[name],
        nameOf(this, name),
        this.original[name],
      );
    }
  }
}

const nameOf = ({ kind }: WorkingCopy, section: Section): string => `the borrowed ${kind.name}'s ${section}`;

class BorrowedSection extends SectionAccess {
  readonly #copy: WorkingCopy;
  readonly #section: Section;

  constructor(copy: WorkingCopy, section: Section) {
    super();
    this.#copy = copy;
    this.#section = section;
  }

  get name(): string {
    return nameOf(this.#copy, this.#section);
  }

  read(): Fields {
    return this.#copy.sections[this.#section];
  }

  write(fields: Fields): void {
    if (!this.#copy.isOpen) {
      const message = `The loan of ${quote(this.#copy.id)} ended with the handler that borrowed it. Borrow it again.`;
      throw new SeamlineError('OutsideHandler', message);
    }
    this.#copy.sections[this.#section] = fields;
  }
}
