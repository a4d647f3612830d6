import type { Quat, Vec3 } from 'seamline';
import { Mesh, MeshBasicMaterial } from 'three';
import type { PieceType } from '../../catalog.ts';
import { litModels } from './models.ts';

/** Where a piece would be built: green if it can be, and red if not. */
export class Preview extends Mesh {
  override material = new MeshBasicMaterial({ transparent: true, opacity: 0.45, depthWrite: false });

  show(type: PieceType, { position, rotation }: { position: Vec3; rotation: Quat }, isGood: boolean): void {
    this.geometry = litModels[type === 'door' ? 'doorway' : type];
    this.material.color.set(isGood ? '#b8ffe0' : '#ff5147');
    this.position.set(...position);
    this.quaternion.set(...rotation);
  }
}
