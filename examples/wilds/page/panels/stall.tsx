import { useEffect, useState } from 'react';
import { distance, type Id } from 'seamline';
import type { Replica } from 'seamline/client';
import { useCommand, useEntity, useMe } from 'seamline/react';
import { type Good, goods, reachMetres } from '../../catalog.ts';
import type { Wilds } from '../../world.ts';
import { Panel, type PanelProps, type Playing, Send } from './parts.tsx';

type Offer = Replica<Wilds, 'piece'>['state']['offer'];
type Props = Playing & { readonly stall: Id<'piece'>; readonly offer: Offer };

const isWithin = (text: string, min: number, max: number): boolean =>
  /^\d+$/.test(text) && Number(text) >= min && Number(text) <= max;

function NumberField({ label, text, set }: { label: string; text: string; set: (text: string) => void }) {
  return (
    <label>
      {label}
      <input inputMode="numeric" maxLength={3} value={text} onChange={({ target }) => set(target.value)} />
    </label>
  );
}

function Stock({ client, stall, offer }: Props) {
  const stock = useCommand(client, 'stock');
  const [item, setItem] = useState<Good>(offer?.item ?? 'wood');
  const [count, setCount] = useState(String(offer?.count ?? 1));
  const [price, setPrice] = useState(String(offer?.price ?? 2));
  const held = useMe(client, ({ ownerState }) => ownerState[item]) + (offer?.item === item ? offer.count : 0);
  const isValid = isWithin(count, 0, held) && isWithin(price, 1, 999);
  return (
    <>
      <div className="fields">
        <label>
          Sell
          <select value={item} onChange={({ target }) => setItem(target.value as Good)}>
            {goods.map((good) => (
              <option key={good}>{good}</option>
            ))}
          </select>
        </label>
        <NumberField label={`Count (0 to ${held})`} text={count} set={setCount} />
        <NumberField label="Coins each" text={price} set={setPrice} />
      </div>
      <Send
        of={stock}
        disabled={!isValid}
        press={() => stock.send({ stall, item, count: Number(count), price: Number(price) })}
      >
        Put on sale
      </Send>
      <small>It sells while you are away, too.</small>
    </>
  );
}

/** The command names the offer as it is shown, so a buyer never pays a price that they have not seen. */
function Buy({ client, stall, offer }: Props) {
  const buy = useCommand(client, 'buy');
  return (
    <Send of={buy} disabled={!offer} press={() => buy.send({ ...offer!, stall, count: 1 })}>
      {offer ? `Buy 1 ${offer.item}` : 'Sold out'}
    </Send>
  );
}

export function Stall({ client, close, id }: PanelProps & { id: Id<'piece'> }) {
  const stall = useEntity(client, id, ({ state, position }) =>
    distance(position, client.me.position) < reachMetres + 1 ? state : undefined,
  );
  useEffect(() => {
    if (!stall) close();
  });
  if (!stall) return null;
  const { owner, offer } = stall;
  const Form = owner.id === client.me.id ? Stock : Buy;
  return (
    <Panel title={`${owner.name}’s stall`} close={close}>
      <p>{offer ? `${offer.count} ${offer.item} for sale, at ${offer.price} coins each.` : 'Nothing is for sale.'}</p>
      <Form client={client} stall={id} offer={offer} />
    </Panel>
  );
}
