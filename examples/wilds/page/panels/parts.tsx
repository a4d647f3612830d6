// What the panels share.
import { type ReactNode, useEffect, useEffectEvent, useState } from 'react';
import type { Client } from 'seamline/client';
import type { Wilds } from '../../world.ts';
import { isForPage } from '../controls.ts';

export interface Playing {
  readonly client: Client<Wilds>;
}

export interface PanelProps extends Playing {
  readonly close: () => void;
}

export interface Notice {
  readonly text: string;
  readonly isBad?: boolean;
}

export type Tell = (notice: Notice | undefined) => void;

const noticeMs = 3500;

/** One line of news, which goes by itself. */
export function useNotice(): [Notice | undefined, Tell] {
  const [notice, tell] = useState<Notice>();
  useEffect(() => {
    const timer = setTimeout(tell, noticeMs, undefined);
    return () => clearTimeout(timer);
  }, [notice]);
  return [notice, tell];
}

/** `code` names a place on the keyboard, as `KeyW` does, so that no key walks and opens a panel too on any layout. */
export function useKey(code: string, press: () => void): void {
  const hear = useEffectEvent((event: KeyboardEvent) => {
    if (event.code !== code || event.repeat || (code !== 'Escape' && isForPage(event))) return;
    // Or else the letter would be typed into the panel that it opens.
    event.preventDefault();
    press();
  });
  useEffect(() => {
    const listener = (event: KeyboardEvent): void => hear(event);
    addEventListener('keydown', listener);
    return () => removeEventListener('keydown', listener);
  }, []);
}

export function KeyButton(props: { letter: string; isOn: boolean; press: () => void; children: ReactNode }) {
  const { letter, isOn, press, children } = props;
  useKey(/\d/.test(letter) ? `Digit${letter}` : `Key${letter}`, press);
  return (
    <button aria-pressed={isOn} onClick={({ detail }) => detail < 2 && press()}>
      <kbd aria-hidden>{letter}</kbd>
      {children}
    </button>
  );
}

export function Panel({ title, close, children }: { title: string; close: () => void; children: ReactNode }) {
  return (
    <section className="card panel" aria-label={title}>
      <h2>
        {title}
        <button aria-label="Close" onClick={close}>
          ×
        </button>
      </h2>
      {children}
    </section>
  );
}

/** The state of a `useCommand`. */
interface Sending {
  readonly pending: boolean;
  readonly error: Error | undefined;
}

export function Refusal({ of: { error } }: { of: Sending }) {
  return (
    error && (
      <p className="refusal" role="alert">
        {error.message}
      </p>
    )
  );
}

/** A button for a command. The second click of a double click is ignored, even if it lands on what the first put there. */
export function Send(props: { of: Sending; press: () => unknown; disabled?: boolean; children: ReactNode }) {
  const { of, press, disabled, children } = props;
  return (
    <>
      <button
        className="main"
        aria-busy={of.pending}
        disabled={disabled || of.pending}
        onClick={({ detail }) => detail < 2 && press()}
      >
        {children}
      </button>
      <Refusal of={of} />
    </>
  );
}

/** A field of text for a command, which is emptied once the command has succeeded. */
export function TextForm(props: {
  of: Sending & { send: (text: string) => Promise<{ ok: boolean }> };
  hint: string;
  verb: string;
  maxLength?: number;
  autoFocus?: boolean;
}) {
  const { of, hint, verb, maxLength = 16, autoFocus } = props;
  const [text, setText] = useState('');
  const submit = async (): Promise<void> => {
    // What has been typed meanwhile stays.
    if ((await of.send(text.trim())).ok) setText((now) => (now === text ? '' : now));
  };
  return (
    <form
      onSubmit={(event) => {
        event.preventDefault();
        void submit();
      }}
    >
      <input
        aria-label={hint}
        placeholder={hint}
        maxLength={maxLength}
        autoFocus={autoFocus}
        value={text}
        onChange={({ target }) => setText(target.value)}
      />
      <button className="main" aria-busy={of.pending} disabled={of.pending || text.trim() === ''}>
        {verb}
      </button>
      <Refusal of={of} />
    </form>
  );
}
