import type { Client } from 'seamline/client';
import { Group, Mesh, MeshBasicMaterial } from 'three';
import { cellMetres, groundY } from '../layout.ts';
import type { Town } from '../world.ts';
import { watchHosts } from './hosts.ts';
import { merge, tile } from './shapes.ts';

const seamMetres = 0.24;
const slabsAcross = 10;

/** One paved square for each container, in its host's colour. The seams are the white that shows between them. */
export function createGround(client: Client<Town>): Group {
  const slab = (cellMetres - seamMetres) / slabsAcross;
  const paving = merge(
    Array.from({ length: slabsAcross ** 2 }, (_, index) => {
      const steps = [index % slabsAcross, Math.floor(index / slabsAcross)];
      const [x, z] = steps.map((step) => (step + 0.5 - slabsAcross / 2) * slab);
      return tile((steps[0] + steps[1]) % 2 ? '#ffffff' : '#f5f5f5', slab, slab, [x, 0, z]);
    }),
  );
  const ground = new Group();
  const squares = new Map<string, Mesh<typeof paving, MeshBasicMaterial>>();
  // A square outlasts its plot, which leaves the view when the player goes through a door.
  watchHosts(client, (colours) => {
    for (const { id, position, state } of client.all('plot')) {
      const square = squares.get(id) ?? new Mesh(paving, new MeshBasicMaterial({ vertexColors: true }));
      square.position.set(position[0], groundY, position[2]);
      square.material.color.set(colours.get(state.host) ?? 'white');
      squares.set(id, square);
      ground.add(square);
    }
  });
  return ground;
}
