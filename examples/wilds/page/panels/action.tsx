import { useEffect, useEffectEvent, useRef, useState } from 'react';
import type { Id } from 'seamline';
import { useClient } from 'seamline/react';
import type { Controls } from '../controls.ts';
import { deedOf, type Tool } from '../deeds.ts';
import { type Playing, type Tell, useKey } from './parts.tsx';

/** From one deed to the next on the same thing. It is longer than a double click, and than the rules' own pace. */
const restMs = 500;

interface Props extends Playing {
  readonly controls: Controls;
  readonly tool: Tool | null;
  readonly tell: Tell;
  readonly showStall: (id: Id<'piece'>) => void;
}

/** The one button, and key, that does whatever is at hand. Held down, it goes on gathering or striking. */
export function Action({ client, controls, tool, tell, showStall }: Props) {
  const label = useClient(client, () => deedOf(client, controls.heading, tool)?.label);
  const [isPending, setPending] = useState(false);
  const [isHeld, setHeld] = useState(false);
  const last = useRef({ subject: '', readyAt: 0 });

  async function act(isRepeat: boolean): Promise<void> {
    const deed = deedOf(client, controls.heading, tool);
    const startedAt = performance.now();
    if (!deed || (isRepeat && !deed.repeats)) return;
    const subject = deed.target?.id ?? client.me.carrier ?? deed.label;
    if (subject === last.current.subject && startedAt < last.current.readyAt) return;
    const begun = (last.current = { subject, readyAt: Infinity });
    setPending(true);
    try {
      const { news, stall } = (await deed.run()) ?? {};
      tell(news ? { text: news } : undefined);
      if (stall) showStall(stall);
    } catch (error) {
      tell({ text: (error as Error).message, isBad: true });
    }
    begun.readyAt = startedAt + restMs;
    if (begun === last.current) setPending(false);
  }

  function press(): void {
    setHeld(true);
    void act(false);
  }

  const repeat = useEffectEvent(() => void act(true));
  useKey('KeyE', press);
  useEffect(() => {
    const timer = isHeld ? setInterval(() => repeat(), 50) : undefined;
    return () => clearInterval(timer);
  }, [isHeld]);
  useEffect(() => {
    const ending = new AbortController();
    const { signal } = ending;
    addEventListener('keyup', ({ code }) => code === 'KeyE' && setHeld(false), { signal });
    for (const type of ['pointerup', 'pointercancel', 'blur']) addEventListener(type, () => setHeld(false), { signal });
    return () => ending.abort();
  }, []);

  return (
    label && (
      <button
        className="action"
        aria-busy={isPending}
        onPointerDown={press}
        onClick={({ detail }) => detail === 0 && void act(false)}
      >
        <kbd aria-hidden>E</kbd>
        {label}
      </button>
    )
  );
}
