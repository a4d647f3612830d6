import { expect } from 'vitest';
import { instanceContainerId } from '../../runtime/base/ids.ts';

export const near = (expected, digits = 6) => expected.map((part) => expect.closeTo(part, digits));
export const scopeOf = ({ location }) => location.scopeKey;
export const steer = (mesh, id, velocity) => mesh.ask(`entity/${id}`, 'steer', velocity);
export const room = (party) => instanceContainerId(`vault/${party}`, 'room');
