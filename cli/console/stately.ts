import { follow, inspectPath } from './admin.ts';
import { byId, submitter } from './dom.ts';

const closedPollMs = 1000;

/**
 * The package's own browser inspector posts to any origin and replays only 200 events. This speaks the same
 * protocol to one window at one origin, and starts from every live actor each time that the page connects.
 */
function feed(url: URL, address: string): void {
  const page = window.open(url, '_blank');
  if (!page) return;
  let stop = (): void => {};
  const hear = ({ source, origin, data }: MessageEvent<{ type?: string } | null>): void => {
    if (source !== page || origin !== url.origin || data?.type !== '@statelyai.connected') return;
    stop();
    stop = follow(inspectPath(address), (event) => page.postMessage(event, url.origin));
  };
  addEventListener('message', hear);
  const timer = setInterval(() => {
    if (!page.closed) return;
    clearInterval(timer);
    removeEventListener('message', hear);
    stop();
  }, closedPollMs);
}

/** Nothing is loaded from Stately, or sent there, until the dialog's button that names the site is pressed. */
export function offerStately(filter: () => string): void {
  const dialog = byId<HTMLDialogElement>('stately');
  const input = byId<HTMLInputElement>('stately-url');
  const explain = (): void => {
    const host = URL.canParse(input.value) ? new URL(input.value).host : '…';
    byId('stately-host').textContent = host;
    byId('stately-send').textContent = `Send to ${host}`;
    byId('stately-actors').textContent = filter()
      ? `the actors whose addresses start with “${filter()}”`
      : 'every actor in the mesh';
  };
  input.oninput = explain;
  byId('stately-open').onclick = () => {
    explain();
    dialog.showModal();
  };
  byId('stately-cancel').onclick = () => dialog.close();
  byId('stately-form').onsubmit = submitter(() => {
    dialog.close();
    feed(new URL(input.value), filter());
  });
}
