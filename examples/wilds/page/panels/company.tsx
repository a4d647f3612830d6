// Guilds and parties. Each is a keyed entity that the player's pawn watches.
import { useState } from 'react';
import { useCommand, useEntity, useMe } from 'seamline/react';
import { partySeats } from '../../catalog.ts';
import { Panel, type PanelProps, Send, TextForm } from './parts.tsx';

/** A keyed entity's id is its kind, a colon and its name. */
const nameOf = (id: string): string => id.slice(id.indexOf(':') + 1);

export function Guild({ client, close }: PanelProps) {
  const id = useMe(client, ({ state }) => state.guild);
  const guild = useEntity(client, id, ({ state }) => state);
  const join = useCommand(client, 'joinGuild');
  const leave = useCommand(client, 'leaveGuild');
  const say = useCommand(client, 'say');
  // Whoever has just joined types on, and those letters must not walk or open panels.
  const [hasJoinedHere, setJoinedHere] = useState(false);
  if (!id && !hasJoinedHere) setJoinedHere(true);
  if (!id) {
    return (
      <Panel title="Guild" close={close}>
        <p>A guild chats from anywhere in the world. Join one by its name, or found one.</p>
        <TextForm of={join} hint="The guild’s name" verb="Join" />
      </Panel>
    );
  }
  return (
    <Panel title={`Guild: ${nameOf(id)}`} close={close}>
      <small>Online: {Object.values(guild?.online ?? {}).join(', ')}</small>
      <ol className="chat">
        {guild?.chat.toReversed().map(({ number, name, text }) => (
          <li key={number}>
            <b>{name}</b> {text}
          </li>
        ))}
      </ol>
      <TextForm key="say" of={say} hint="Say something" verb="Send" maxLength={200} autoFocus={hasJoinedHere} />
      <Send of={leave} press={leave.send}>
        Leave the guild
      </Send>
    </Panel>
  );
}

export function Party({ client, close }: PanelProps) {
  // Someone who goes to the cave alone has a party of their own id.
  const id = useMe(client, ({ id, ownerState: { party } }) => (party === `party:${id}` ? null : party));
  const members = useEntity(client, id, ({ state }) => Object.entries(state.members));
  const join = useCommand(client, 'joinParty');
  const leave = useCommand(client, 'leaveParty');
  return (
    <Panel title={id ? `Party: ${nameOf(id)}` : 'Party'} close={close}>
      <p>Each party finds a cave of its own behind the same door. Up to {partySeats} who give one name share it.</p>
      <ul>
        {members?.map(([member, name]) => (
          <li key={member}>{name}</li>
        ))}
      </ul>
      {id ? (
        <Send of={leave} press={leave.send}>
          Leave the party
        </Send>
      ) : (
        <TextForm of={join} hint="The party’s name" verb="Join" />
      )}
    </Panel>
  );
}
