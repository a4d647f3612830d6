import { type PointerEvent, useState } from 'react';
import type { Controls } from '../controls.ts';

const centred = { right: 0, forward: 0 };

/** A stick and a button to jump. The style sheet shows them only on a touch screen. */
export function TouchControls({ controls }: { controls: Controls }) {
  const [stick, setStick] = useState(centred);
  const tilt = (to: typeof centred): void => setStick((controls.stick = to));

  function drag({ currentTarget, pointerId, clientX, clientY, type }: PointerEvent): void {
    if (type === 'pointerdown') currentTarget.setPointerCapture(pointerId);
    if (!currentTarget.hasPointerCapture(pointerId)) return;
    const { x, y, width } = currentTarget.getBoundingClientRect();
    const [right, forward] = [clientX - x - width / 2, y + width / 2 - clientY];
    const length = Math.max(width / 3, Math.hypot(right, forward));
    tilt({ right: right / length, forward: forward / length });
  }

  return (
    <>
      <div className="stick" onPointerDown={drag} onPointerMove={drag} onLostPointerCapture={() => tilt(centred)}>
        <i style={{ translate: `${70 * stick.right}% ${-70 * stick.forward}%` }} />
      </div>
      <button className="jump" onPointerDown={() => controls.jump()}>
        Jump
      </button>
    </>
  );
}
