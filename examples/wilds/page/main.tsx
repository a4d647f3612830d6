import { StrictMode } from 'react';
import { createRoot } from 'react-dom/client';
import { useConnection } from 'seamline/react';
import { world } from '../world.ts';
import { Game } from './game.tsx';

function App() {
  const connection = useConnection(world, { url: '/play', reload: true });
  if (connection.status === 'connecting') {
    const { queuePosition } = connection;
    const text = queuePosition ? `The wilds are full. You are number ${queuePosition} in the queue.` : 'Connecting…';
    return <p className="curtain">{text}</p>;
  }
  if (connection.status !== 'closed') return <Game client={connection.client} />;
  return (
    <p className="curtain">
      {connection.message}
      {connection.reason === 'Incompatible' ? (
        <button onClick={() => location.reload()}>Load the new page</button>
      ) : (
        <button onClick={connection.retry}>Play again</button>
      )}
    </p>
  );
}

createRoot(document.getElementById('root')!).render(
  <StrictMode>
    <App />
  </StrictMode>,
);
