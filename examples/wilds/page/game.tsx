import { type MouseEvent, useEffect, useMemo, useRef, useState } from 'react';
import type { Id } from 'seamline';
import { devTools } from 'seamline/client';
import { useClient, useEvent } from 'seamline/react';
import { isNight } from '../terrain.ts';
import { Controls } from './controls.ts';
import type { Tool } from './deeds.ts';
import { Action } from './panels/action.tsx';
import { Build } from './panels/build.tsx';
import { Checklist } from './panels/checklist.tsx';
import { Guild, Party } from './panels/company.tsx';
import { MeshPanel, useMesh } from './panels/mesh.tsx';
import { Belt, Pack, Richest } from './panels/pack.tsx';
import { KeyButton, type Playing, useKey, useNotice } from './panels/parts.tsx';
import { Stall } from './panels/stall.tsx';
import { TouchControls } from './panels/touch.tsx';
import { type Choices, View } from './scene/view.ts';

const menu = { Build: 'B', Pack: 'I', Guild: 'G', Party: 'P', Richest: 'R' } as const;
type PanelName = keyof typeof menu;

/** Gives three.js an element, and the panels' choices. It reads all else from the client, for each frame. */
function Scene({ client, controls, choices }: Playing & { controls: Controls; choices: Choices }) {
  const element = useRef<HTMLDivElement>(null);
  const view = useRef<View>(null);
  useEffect(() => {
    const ending = new AbortController();
    const made = (view.current = new View(client, controls, element.current!));
    controls.bind(client, element.current!, ending.signal);
    // To try things in the browser's console: wilds.client.me.location
    Object.assign(window, { wilds: { client, controls, view: made } });
    return () => {
      ending.abort();
      made.dispose();
    };
  }, [client, controls]);
  useEffect(() => void (view.current!.choices = choices));
  return <div className="scene" ref={element} />;
}

function Trouble({ client }: Playing) {
  const text = useClient(client, ({ status, speed }) =>
    status === 'reconnecting' ? 'Reconnecting…' : speed < 1 && 'The world is crowded, and runs slow.',
  );
  return text && <p className="toast">{text}</p>;
}

/** A button that kept the focus after a click would take the space bar from the game. */
const keepFocus = (event: MouseEvent): unknown =>
  (event.target as Element).closest('button, summary') && event.preventDefault();

export function Game({ client }: Playing) {
  const controls = useMemo(() => new Controls(), []);
  const tools = useMemo(() => devTools(client), [client]);
  const [panel, setPanel] = useState<PanelName | Id<'piece'> | null>(null);
  const [chosenTool, setTool] = useState<Tool>('wall');
  const [showsMesh, setShowsMesh] = useState(false);
  const [mesh, refreshMesh] = useMesh(tools);
  const [notice, tell] = useNotice();
  const canBuild = useClient(client, ({ me }) => me.ownerState.claim !== null && me.scopeKey === '');
  const isDark = useClient(client, () => {
    const dawnAt = client.get('sky:sun')?.state.dawnAt;
    return dawnAt ? isNight(client.now, dawnAt) : false;
  });
  const tool = panel === 'Build' && canBuild ? chosenTool : null;
  const shared = { client, close: () => setPanel(null) };

  useKey('Escape', shared.close);
  useEffect(
    () =>
      client.me.watch(
        'health',
        (health, before = 0) => health < before && tell({ text: 'A wolf bites you!', isBad: true }),
      ),
    [client, tell],
  );
  useEffect(() => {
    if (isDark) tell({ text: 'It is night, and the wolves hunt further. The camp is safe.' });
  }, [isDark, tell]);
  useEvent(client, 'player', 'fainted', () => tell({ text: 'The wolves got you, and half your goods.', isBad: true }));
  useEvent(client, 'player', 'sold', ({ buyer, count, item }) =>
    tell({ text: `${buyer} bought ${count} ${item} from you.` }),
  );

  return (
    <div className="game" onMouseDown={keepFocus}>
      <Scene
        client={client}
        controls={controls}
        choices={{ tool, isBuilding: panel === 'Build', mesh: showsMesh ? mesh : undefined }}
      />
      <Checklist client={client} isDev={tools !== null} mesh={showsMesh ? mesh : undefined} />
      <aside>
        {tools && (
          <MeshPanel
            tools={tools}
            mesh={mesh}
            refresh={refreshMesh}
            isShown={showsMesh}
            show={setShowsMesh}
            tell={tell}
          />
        )}
        {panel === 'Build' && <Build {...shared} tool={chosenTool} choose={setTool} />}
        {panel === 'Pack' && <Pack {...shared} />}
        {panel === 'Guild' && <Guild {...shared} />}
        {panel === 'Party' && <Party {...shared} />}
        {panel === 'Richest' && <Richest {...shared} />}
        {panel?.startsWith('piece:') && <Stall {...shared} key={panel} id={panel as Id<'piece'>} />}
      </aside>
      <div className="toasts" role="status">
        <Trouble client={client} />
        {notice && <p className={notice.isBad ? 'toast bad' : 'toast'}>{notice.text}</p>}
      </div>
      <Action client={client} controls={controls} tool={tool} tell={tell} showStall={setPanel} />
      <TouchControls controls={controls} />
      <footer className="card">
        <Belt client={client} />
        <nav>
          {Object.entries(menu).map(([name, letter]) => (
            <KeyButton
              key={name}
              letter={letter}
              isOn={panel === name}
              press={() => setPanel(panel === name ? null : (name as PanelName))}
            >
              {name}
            </KeyButton>
          ))}
        </nav>
      </footer>
    </div>
  );
}
