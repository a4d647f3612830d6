// What the player has, and who has most.
import { useEffect } from 'react';
import { useCommand, useEntity, useMe } from 'seamline/react';
import { fullHealth, goods } from '../../catalog.ts';
import { Panel, type PanelProps, type Playing, Refusal, TextForm } from './parts.tsx';

const items = [...goods, 'coins'] as const;
const sources = {
  wood: 'from trees',
  stone: 'from rocks',
  ore: 'from glowing veins',
  coins: 'from stalls, wolves and chests',
};
const rankMs = 3000;

export function Belt({ client }: Playing) {
  const { health, counts } = useMe(client, ({ state, ownerState }) => ({
    health: state.health,
    counts: items.map((item) => ownerState[item]),
  }));
  return (
    <div className="belt">
      <progress aria-label="Health" title="Health" max={fullHealth} value={health} />
      {items.map((item, index) => (
        <span key={item} className={`item ${item}`}>
          <output aria-label={item}>{counts[index]}</output> {item}
        </span>
      ))}
    </div>
  );
}

export function Pack({ client, close }: PanelProps) {
  const { name, pack } = useMe(client, ({ state, ownerState }) => ({ name: state.name, pack: ownerState }));
  const rename = useCommand(client, 'rename');
  return (
    <Panel title={`${name}’s pack`} close={close}>
      <ul>
        {items.map((item) => (
          <li key={item} className={`item ${item}`}>
            {pack[item]} {item} <small>{sources[item]}</small>
          </li>
        ))}
      </ul>
      <TextForm of={rename} hint="A new name" verb="Rename" />
    </Panel>
  );
}

export function Richest({ client, close }: PanelProps) {
  const richest = useEntity(client, 'board:richest', ({ state }) => state.richest) ?? [];
  const rank = useCommand(client, 'rank');
  const { send } = rank;
  useEffect(() => {
    void send();
    const timer = setInterval(() => void send(), rankMs);
    return () => clearInterval(timer);
  }, [send]);
  return (
    <Panel title="The richest" close={close}>
      {richest.length === 0 && <p>Counting…</p>}
      <ol className="board">
        {richest.map(({ id, name, coins, online }) => (
          <li key={id} aria-current={id === client.me.id}>
            {name} {!online && <small>away</small>} <span className="item coins">{coins}</span>
          </li>
        ))}
      </ol>
      <Refusal of={rank} />
    </Panel>
  );
}
