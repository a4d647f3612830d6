import type { Id } from 'seamline';
import type { Client } from 'seamline/client';
import type { Dungeon, Item } from '../world.ts';

const actions = { KeyF: 'strike', KeyE: 'take', KeyQ: 'drink', KeyU: 'unlock' } as const;

function onSubmit(id: string, send: (fields: Record<string, string>) => unknown): void {
  const form = document.querySelector<HTMLFormElement>(`#${id}`)!;
  form.addEventListener('submit', (event) => {
    event.preventDefault();
    send(Object.fromEntries(new FormData(form)) as Record<string, string>);
    (document.activeElement as HTMLElement).blur();
  });
}

/** No command here is awaited, so a refusal goes to `client.onError`. */
export function listenToControls(client: Client<Dungeon>): void {
  const held = new Set<string>();
  addEventListener('keydown', (event) => {
    if (event.target instanceof HTMLInputElement || event.target instanceof HTMLSelectElement) return;
    held.add(event.code);
    if (event.code.startsWith('Arrow')) event.preventDefault();
    if (event.code in actions && !event.repeat) void client.command(actions[event.code as keyof typeof actions]);
  });
  addEventListener('keyup', ({ code }) => held.delete(code));
  addEventListener('blur', () => held.clear());
  const axis = (less: string[], more: string[]): number =>
    Number(more.some((code) => held.has(code))) - Number(less.some((code) => held.has(code)));
  client.input(() => ({
    x: axis(['KeyA', 'ArrowLeft'], ['KeyD', 'ArrowRight']),
    z: axis(['KeyW', 'ArrowUp'], ['KeyS', 'ArrowDown']),
  }));

  for (const name of [...Object.values(actions), 'leave'] as const) {
    document.querySelector(`#${name}`)!.addEventListener('click', () => void client.command(name));
  }
  onSubmit('rename', ({ name }) => client.command('rename', name));
  onSubmit('join', ({ name }) => client.command('join', name));
  onSubmit('offer', ({ to, give, want }) =>
    client.command('offer', { to: to as Id<'player'>, give: give as Item, want: want as Item }),
  );
}
