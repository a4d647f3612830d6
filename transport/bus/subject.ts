/** Far under the 4 KiB protocol line at which a NATS server closes the connection. */
const maxSubjectLength = 1024;

/** The largest message that any bus carries. */
export const maxMessageBytes = 64 * 1024 * 1024;

/** Throws unless `subject` is one that every bus carries unchanged. A regex: keep it off the per-message path. */
export function checkSubject(subject: string): void {
  if (subject.length > maxSubjectLength || !/^[\w-]+(\.[\w-]+)*$/.test(subject)) {
    throw new RangeError(
      `${JSON.stringify(subject.slice(0, 80))} is not a bus subject. Use at most ${maxSubjectLength} characters, ` +
        'in dot-separated tokens of letters, digits, "_" and "-", and encode any other text.',
    );
  }
  // On NATS the store captures this family, so a message would become an entry that passed no fence.
  if (subject.startsWith('journal.')) {
    throw new RangeError(`${subject} is not a bus subject. The family "journal" is the store's: choose another.`);
  }
}

export function checkMessageSize(subject: string, bytes: Uint8Array): void {
  if (bytes.length > maxMessageBytes) {
    throw new RangeError(
      `A message for ${subject} is ${bytes.length} bytes, and the bus carries ${maxMessageBytes}. Send it in parts.`,
    );
  }
}

const maxRememberedSubjects = 16_384;

/** Remembers what `resolve` made of each good subject, so that a publish costs one look-up and no regex. */
export function subjectCache<Value>(resolve: (subject: string) => Value): (subject: string) => Value {
  const known = new Map<string, Value>();
  return (subject) => {
    let value = known.get(subject);
    if (value === undefined) {
      checkSubject(subject);
      if (known.size === maxRememberedSubjects) known.clear();
      value = resolve(subject);
      known.set(subject, value);
    }
    return value;
  };
}
