import {dialog, field, h, input} from './dom.js';
import {parseDuration, shortDuration} from './format.js';
import {post, state} from './state.js';

// layerRow remembers the layer that it stands for, so that editing its name renames that layer.
function layerRow(layer) {
  const name = input(null, layer, {required: true, 'aria-label': 'Name of the layer'});
  const button = (label, onclick) => h('button.link.repeats', {type: 'button', onclick}, label);
  const row = h('.check', name, button('Up', () => row.previousSibling && row.after(row.previousSibling)),
    h('button.link', {type: 'button', onclick: () => row.remove()}, 'Remove'));
  return Object.assign(row, {layer, typed: () => name.value.trim()});
}

export function settingsDialog() {
  const {retention = 0} = state.session, rows = h('.layers', state.session.layers.map(layerRow));
  let stored = state.session.layers;
  const add = h('button', {type: 'button', onclick: () => rows.appendChild(layerRow()).firstChild.focus()}, 'Add a layer');
  dialog('Workspace settings', [
    h('.field', h('span', 'Layers, in order'), rows, h('div', add), h('small', 'A renamed layer keeps its models. Those of a removed one then have none.')),
    field('Keep old versions for', input('keep', shortDuration(retention)), 'Such as 90 days. Leave it empty to keep them all.'),
  ], 'Save', async f => {
    const keep = f.keep.trim() ? parseDuration(f.keep) : 0;
    for (const row of rows.children) {
      if (!row.layer || row.layer === row.typed()) continue;
      await post('layers', {from: row.layer, to: row.typed()});
      stored = stored.map(name => name === row.layer ? row.typed() : name);
      row.layer = row.typed();
    }
    const layers = [...rows.children].map(row => row.typed());
    if (JSON.stringify(layers) !== JSON.stringify(stored)) await post('layers', {layers, base: stored});
    if (keep !== retention) await post('retention', {keep});
  });
}
