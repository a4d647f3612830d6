import type { Mesh } from '../../schema/physics-spec.ts';

/** The triangles' corners, with one index for all the vertices at a point, and no triangle twice or without area. */
function weld({ vertices, indices }: Mesh): number[] {
  const points = new Map<string, number>();
  const firsts = Uint32Array.from({ length: vertices.length / 3 }, (_, vertex) => {
    const key = `${vertices[3 * vertex]} ${vertices[3 * vertex + 1]} ${vertices[3 * vertex + 2]}`;
    if (!points.has(key)) points.set(key, vertex);
    return points.get(key)!;
  });
  const seen = new Set<string>();
  const corners: number[] = [];
  for (let at = 0; at < indices.length; at += 3) {
    const [a, b, c] = [firsts[indices[at]], firsts[indices[at + 1]], firsts[indices[at + 2]]];
    const key = `${Math.min(a, b, c)} ${Math.max(a, b, c)} ${a + b + c}`;
    if (a !== b && b !== c && c !== a && !seen.has(key)) corners.push(a, b, c);
    seen.add(key);
  }
  return corners;
}

/** Winds each triangle as its neighbours are. Where two disagree, Rapier sees an edge, and a sliding body trips on it. */
export function woundAlike(mesh: Mesh): Mesh {
  const corners = weld(mesh);
  const next = (corner: number): number => (corner % 3 === 2 ? corner - 2 : corner + 1);
  // Each edge goes by the corner that it starts from. `across` is the same edge in the triangle on its other side.
  const across = new Int32Array(corners.length).fill(-1);
  const unpaired = new Map<number, number>();
  corners.forEach((from, edge) => {
    const to = corners[next(edge)];
    const key = Math.min(from, to) * mesh.vertices.length + Math.max(from, to);
    const other = unpaired.get(key);
    if (other === undefined) return void unpaired.set(key, edge);
    [across[edge], across[other]] = [other, edge];
    unpaired.delete(key);
  });

  // For each triangle: 1 if it stays as it is, -1 if it is turned over, and 0 until it is reached.
  const sides = new Int8Array(corners.length / 3);
  for (let seed = 0; seed < sides.length; seed++) {
    if (sides[seed] !== 0) continue;
    sides[seed] = 1;
    const surface = [seed];
    for (const triangle of surface) {
      for (let edge = 3 * triangle; edge < 3 * triangle + 3; edge++) {
        const neighbour = Math.floor(across[edge] / 3);
        if (neighbour < 0 || sides[neighbour] !== 0) continue;
        sides[neighbour] = corners[across[edge]] === corners[edge] ? -sides[triangle] : sides[triangle];
        surface.push(neighbour);
      }
    }
  }
  const wound = (corner: number): number =>
    corners[sides[Math.floor(corner / 3)] > 0 ? corner : corner + 2 - 2 * (corner % 3)];
  return { vertices: mesh.vertices, indices: Uint32Array.from(corners, (_, corner) => wound(corner)) };
}
