// An oxlint plugin that keeps sub-folders out of circles. It is JavaScript because Node 20 cannot load TypeScript.

import { dirname, relative, resolve, sep } from 'node:path';
import { fileURLToPath } from 'node:url';

/** Within each folder, a part may import only the parts before it, types included. `*` is the folder's other files. */
const orders = {
  runtime:
    'base math schema durable messaging topology placement entity replication interest simulation systems session *',
  'runtime/systems': 'carriers portals physics navigation *',
  transport: 'clock wire socket admin bus store sql nats process *',
  actors: 'shared link container scope release coordinator session gateway search admin host *',
  client: 'listeners.ts controls.ts prediction * react',
  api: 'host admin dev * supervisor testing testing.ts',
  cli: 'console *',
};

const root = fileURLToPath(new URL('../../', import.meta.url));
const fromRoot = (path) => relative(root, path).replaceAll(sep, '/');

function partOf(path, folder, order) {
  const [name, ...below] = path.slice(folder.length + 1).split('/');
  return below.length > 0 || order.includes(name) ? name : '*';
}

function objection(importer, imported) {
  if (importer.startsWith('cli/') && /^api\/testing\b/.test(imported)) return 'cli/ may not import api/testing.';
  for (const [folder, list] of Object.entries(orders)) {
    if (!importer.startsWith(`${folder}/`) || !imported.startsWith(`${folder}/`)) continue;
    const order = list.split(' ');
    const [from, to] = [importer, imported].map((path) => partOf(path, folder, order));
    const unlisted = [from, to].find((part) => !order.includes(part));
    if (unlisted) return `Give ${folder}/${unlisted} its place in the order in test/lint/folder-order.js.`;
    if (order.indexOf(to) <= order.indexOf(from)) continue;
    const allowed = order.slice(0, order.indexOf(from)).join(', ') || 'nothing else';
    return `Of ${folder}/, ${from} may import ${allowed}, and not ${imported}.`;
  }
  return undefined;
}

function create(context) {
  const check = ({ source }) => {
    if (typeof source?.value !== 'string' || !source.value.startsWith('.')) return;
    const message = objection(fromRoot(context.filename), fromRoot(resolve(dirname(context.filename), source.value)));
    if (message) context.report({ node: source, message });
  };
  return {
    ImportDeclaration: check,
    ImportExpression: check,
    ExportNamedDeclaration: check,
    ExportAllDeclaration: check,
    TSImportType: check,
  };
}

export default { meta: { name: 'seamline' }, rules: { 'folder-order': { create } } };
