import type { Frame } from 'seamline';
import type { Client } from 'seamline/client';
import { Matrix4, Quaternion, Vector3 } from 'three';
import { aperture } from '../layout.ts';
import type { Town } from '../world.ts';

/** An open door, as it is from one side. */
export interface Doorway {
  /** Scope keys. */
  readonly from: string;
  readonly to: string;
  /** The opening, in the frame of `from`, with +z as the way out. */
  readonly face: Matrix4;
  /** Takes a pose from the frame of `from` to that of `to`. */
  readonly through: Matrix4;
}

const halfTurn = new Matrix4().makeRotationY(Math.PI);

export const matrixOf = ({ origin, rotation }: Frame): Matrix4 =>
  new Matrix4().compose(new Vector3(...origin), new Quaternion(...rotation), new Vector3(1, 1, 1));

/** Both sides of each door that the player can see through, since the camera may be on either. */
export function doorwaysOf(client: Client<Town>): Doorway[] {
  const here = client.me.scopeKey;
  return client.windows
    .filter(({ state }) => state !== 'Preparing')
    .flatMap((window) => {
      const face = matrixOf(window.face);
      if (window.inward < 0) face.multiply(halfTurn);
      const through = matrixOf(window.pose).invert();
      const farFace = through.clone().multiply(face).multiply(halfTurn);
      return [
        { from: here, to: window.scopeKey, face, through },
        { from: window.scopeKey, to: here, face: farFace, through: matrixOf(window.pose) },
      ];
    });
}

/** The point in the doorway's axes: z is how far past the opening it is. */
export const inDoorway = ({ face }: Doorway, point: Vector3): Vector3 =>
  point.clone().applyMatrix4(face.clone().invert());

export const isAbreast = ({ x, y }: Vector3): boolean => Math.abs(x) <= aperture.halfWidth && y <= aperture.halfHeight;
