import { useState } from 'react';
import { useClient, useCommand, useMe } from 'seamline/react';
import { type PieceType, pieces, plotAt } from '../../catalog.ts';
import { canAfford, type Tool } from '../deeds.ts';
import { KeyButton, Panel, type PanelProps, type Playing, Send } from './parts.tsx';

const types = Object.keys(pieces) as PieceType[];

const priceOf = (type: PieceType): string =>
  Object.entries(pieces[type].cost)
    .map(([item, count]) => `${count} ${item}`)
    .join(', ');

function Claim({ client }: Playing) {
  const claim = useCommand(client, 'claim');
  const objection = useClient(client, ({ me }) => {
    const { key, isCommon } = plotAt(me.position);
    if (isCommon || me.scopeKey !== '') return 'The camp is everybody’s. Walk out into the wilds.';
    const banner = client.all('banner').find(({ position }) => plotAt(position).key === key);
    return banner && `This plot is ${banner.state.owner.name}’s.`;
  });
  return (
    <>
      <p>{objection ?? 'This plot is free. Claim it, and only you can build here.'}</p>
      <Send of={claim} press={claim.send} disabled={objection !== undefined}>
        Claim this plot
      </Send>
    </>
  );
}

function Abandon({ client }: Playing) {
  const abandon = useCommand(client, 'abandon');
  const [isAsking, setAsking] = useState(false);
  if (!isAsking) return <button onClick={() => setAsking(true)}>Give up your claim…</button>;
  return (
    <>
      <p>Give up your claim? All that you have built comes down, and you get back what it cost.</p>
      <Send of={abandon} press={abandon.send}>
        Give it up
      </Send>
      <button onClick={() => setAsking(false)}>Keep it</button>
    </>
  );
}

export function Build({ client, close, tool, choose }: PanelProps & { tool: Tool; choose: (tool: Tool) => void }) {
  const affordable = useClient(client, () => types.filter((type) => canAfford(client, pieces[type].cost)));
  const metresAway = useMe(client, ({ position, ownerState: { claim } }) => {
    if (!claim) return null;
    const isOnIt = plotAt(position).key === plotAt(claim.center).key;
    return isOnIt ? 0 : Math.round(Math.hypot(position[0] - claim.center[0], position[2] - claim.center[2]));
  });
  const hint = tool === 'remove' ? 'Walk up to a piece, to get back its cost.' : 'Walk and look around to aim.';
  return (
    <Panel title="Build" close={close}>
      {metresAway === null ? (
        <Claim client={client} />
      ) : (
        <>
          <div className="tools">
            {[...types, 'remove' as const].map((type, index) => (
              <KeyButton key={type} letter={String(index + 1)} isOn={tool === type} press={() => choose(type)}>
                <b>{type}</b>
                {type !== 'remove' && (
                  <small className={affordable.includes(type) ? '' : 'refusal'}>{priceOf(type)}</small>
                )}
              </KeyButton>
            ))}
          </div>
          <p>{metresAway > 0 ? `Your claim is ${metresAway} m away.` : hint}</p>
          <Abandon client={client} />
        </>
      )}
    </Panel>
  );
}
