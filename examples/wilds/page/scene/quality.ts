/** Whether WebGL is drawn by the processor, as on a machine with no graphics card. */
function isSoftware(): boolean {
  const gl = document.createElement('canvas').getContext('webgl2');
  const info = gl?.getExtension('WEBGL_debug_renderer_info');
  const name = info ? String(gl!.getParameter(info.UNMASKED_RENDERER_WEBGL)) : '';
  gl?.getExtension('WEBGL_lose_context')?.loseContext();
  return /swiftshader|llvmpipe|software|basic render/i.test(name);
}

const query = new URLSearchParams(location.search);
const isLow = query.has('quality') ? query.get('quality') === 'low' : isSoftware();

/** The page's address can choose, as in `?quality=high` or `?fps=10`. */
export const quality = {
  antialias: !isLow,
  maxPixels: isLow ? 420_000 : 4_000_000,
  hasShadows: !isLow,
  framesPerSecond: Number(query.get('fps')) || (isLow ? 15 : Infinity),
};
