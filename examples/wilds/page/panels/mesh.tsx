// Only under `seamline dev`: anywhere else there are no dev tools, and none of this is shown.
import { type ReactNode, useCallback, useEffect, useState } from 'react';
import type { DevTools, MeshView } from 'seamline/client';
import { colourOfHost } from '../colours.ts';
import { KeyButton, type Tell } from './parts.tsx';

const pollMs = 500;

/** The mesh as it last answered, and a function that asks now. */
export function useMesh(tools: DevTools | null): [MeshView | undefined, () => Promise<void>] {
  const [mesh, setMesh] = useState<MeshView>();
  const refresh = useCallback(async () => {
    // While the hosts choose a new coordinator there may be no answer, and the last one stands.
    const next = await tools?.mesh().catch(() => undefined);
    setMesh((last) => (next && JSON.stringify(next) !== JSON.stringify(last) ? next : last));
  }, [tools]);
  useEffect(() => {
    let isOver = !tools;
    const poll = (): unknown => isOver || refresh().then(() => setTimeout(poll, pollMs));
    poll();
    return () => void (isOver = true);
  }, [tools, refresh]);
  return [mesh, refresh];
}

/** A button that is off until what it began has ended. */
function Order({ run, disabled, children }: { run: () => Promise<void>; disabled?: boolean; children: ReactNode }) {
  const [isPending, setPending] = useState(false);
  const start = (): void => {
    setPending(true);
    void run().then(() => setPending(false));
  };
  return (
    <button aria-busy={isPending} disabled={disabled || isPending} onClick={({ detail }) => detail < 2 && start()}>
      {children}
    </button>
  );
}

interface Props {
  readonly tools: DevTools;
  readonly mesh: MeshView | undefined;
  readonly refresh: () => Promise<void>;
  readonly isShown: boolean;
  readonly show: (isShown: boolean) => void;
  readonly tell: Tell;
}

export function MeshPanel({ tools, mesh, refresh, isShown, show, tell }: Props) {
  const { hosts = [], host = null, crowd = null } = mesh ?? {};

  async function run(action: () => Promise<void>): Promise<void> {
    show(true);
    await action().catch(({ message }: Error) => tell({ text: message, isBad: true }));
    await refresh();
  }

  const kill = (name: string) =>
    tools.killHost(name).then(() => tell({ text: `${name} is dead. Play on: the others take over its land.` }));

  return (
    <section className="card mesh" aria-label="The mesh">
      <nav>
        <KeyButton letter="M" isOn={isShown} press={() => show(!isShown)}>
          Mesh
        </KeyButton>
        {crowd === null ? (
          <Order key="call" disabled={!mesh} run={() => run(() => tools.callCrowd())}>
            Call a crowd
          </Order>
        ) : (
          <Order key="dismiss" run={() => run(tools.dismissCrowd)}>
            Dismiss {crowd} bots
          </Order>
        )}
        <Order disabled={!host || hosts.some(({ isUp }) => !isUp)} run={() => run(() => kill(host!))}>
          Kill my host
        </Order>
      </nav>
      {isShown && (
        <>
          <ul>
            {hosts.map(({ name, isUp }) => (
              <li key={name}>
                <i style={{ background: colourOfHost(isUp ? name : null) }} />
                {name} <small>{!isUp ? 'is dead, and will be back' : name === host && 'runs you'}</small>
              </li>
            ))}
          </ul>
          <small>The ground has the colour of the host that runs it. A ring marks a handover across a border.</small>
        </>
      )}
    </section>
  );
}
