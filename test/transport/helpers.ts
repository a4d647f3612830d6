import type { Bus } from '../../transport/bus/bus.ts';
import type { Entry, Store } from '../../transport/store/store.ts';
import { until } from '../support/until.ts';

export const bytesOf = (text: string): Uint8Array => new TextEncoder().encode(text);
export const textOf = (bytes: Uint8Array): string => new TextDecoder().decode(bytes);

/** A list that grows with what `bus` hears on `subject`. */
export function listen(bus: Bus, subject: string): string[] {
  const heard: string[] = [];
  bus.subscribe(subject, (bytes) => heard.push(textOf(bytes)));
  return heard;
}

let markCount = 0;

/** Waits until `to` hears a mark from `from`. The bus keeps order, so all that either did before has taken effect. */
export async function settle(from: Bus, to: Bus, family = 'entity'): Promise<void> {
  const subject = `${family}.mark-${++markCount}`;
  let heard = false;
  const end = to.subscribe(subject, () => {
    heard = true;
  });
  await until('a mark to cross the bus', () => {
    from.publish(subject, new Uint8Array(0));
    return heard;
  });
  end();
}

export async function readAll(store: Store, journal: string): Promise<Entry[]> {
  const entries: Entry[] = [];
  for (;;) {
    const page = await store.read(journal, entries.at(-1)?.sequence ?? 0, 256);
    if (page.length === 0) return entries;
    entries.push(...page);
  }
}

export const readTexts = async (store: Store, journal: string): Promise<string[]> =>
  (await readAll(store, journal)).map(({ bytes }) => textOf(bytes));
