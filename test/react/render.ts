import { createElement, StrictMode } from 'react';
import { flushSync } from 'react-dom';
import { createRoot, type Root } from 'react-dom/client';
import { vi } from 'vitest';

const roots: Root[] = [];

export async function cleanUp(): Promise<void> {
  for (const root of roots.splice(0)) root.unmount();
  await rendered();
  vi.unstubAllGlobals();
}

/** Runs a hook in a component that draws nothing, for which React needs next to no DOM. */
export function renderHook(hook: (props: any) => any, { strict = false, props = undefined as any } = {}) {
  const window = { HTMLIFrameElement: class {} };
  vi.stubGlobal('window', window);
  const ownerDocument = { defaultView: { ...window, document: {} }, addEventListener() {} };
  const container = { nodeType: 1, tagName: 'div', ownerDocument, addEventListener() {} };
  const root = createRoot(container as never);
  const results: any[] = [];
  const Probe = ({ given }) => void results.push(hook(given));
  const render = (given) => {
    const probe = createElement(Probe as never, { given });
    flushSync(() => root.render(strict ? createElement(StrictMode, null, probe) : probe));
  };
  roots.push(root);
  render(props);
  return {
    /** What the hook gave in each render. */
    results,
    get current() {
      return results.at(-1);
    },
    render,
    unmount: () => root.unmount(),
  };
}

/** React's scheduler takes one real turn of the event loop to render, and another to run the effects. */
export async function rendered(): Promise<void> {
  for (let turn = 0; turn < 4; turn++) await new Promise(setImmediate);
}
