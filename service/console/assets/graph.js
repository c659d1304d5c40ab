import {empty, h, svg} from './dom.js';
import {layerTone, toneOf} from './format.js';

const box = {width: 212, height: 54, gapX: 64, gapY: 18, margin: 20};

// layOut gives each node a column after its parents', and a row near theirs.
function layOut(nodes) {
  const places = new Map(), columns = [];
  for (const node of nodes) {
    const place = {node, column: Math.max(-1, ...node.dependsOn.map(name => places.get(name)?.column ?? -1)) + 1};
    places.set(node.model, place);
    (columns[place.column] ??= []).push(place);
  }
  const tallest = Math.max(...columns.map(column => column.length));
  for (const column of columns) {
    const pull = ({node}) => node.dependsOn.reduce((sum, name) => sum + (places.get(name)?.y ?? 0), 0) / (node.dependsOn.length || 1);
    column.sort((a, b) => pull(a) - pull(b)).forEach((place, row) => {
      place.x = box.margin + place.column * (box.width + box.gapX);
      place.y = box.margin + (row + (tallest - column.length) / 2) * (box.height + box.gapY);
    });
  }
  return {
    places,
    width: 2 * box.margin + columns.length * (box.width + box.gapX) - box.gapX,
    height: 2 * box.margin + tallest * (box.height + box.gapY) - box.gapY,
  };
}

const clip = (text, most) => text.length > most ? text.slice(0, most - 1) + '…' : text;

// withTables puts a node before the models for each table that they read. Its key cannot be a model's name.
function withTables(nodes) {
  const key = name => `\n${name}`, tables = [...new Set(nodes.flatMap(node => node.external ?? []))];
  return [
    ...tables.map(table => ({model: key(table), table, dependsOn: []})),
    ...nodes.map(node => ({...node, dependsOn: [...node.dependsOn, ...(node.external ?? []).map(key)]})),
  ];
}

const drawTable = ({node, x, y}, lit) => svg('g', {class: `node external ${lit ? 'dim' : ''}`, transform: `translate(${x} ${y})`},
  svg('title', {}, node.table), svg('rect', {class: 'box', width: box.width, height: box.height, rx: 8}),
  svg('text', {class: 'title', x: 19, y: 23}, clip(node.table, 24)), svg('text', {x: 19, y: 41}, 'External table'));

function drawNode({node, x, y}, focus, lit, link) {
  const tone = node.overdue ? 'bad' : toneOf(node.state === 'idle' ? node.lastRun?.outcome : node.state);
  const note = node.overdue ? 'Overdue' : node.behind ? 'Manual, falls behind' : node.cadence;
  const more = node.more ? `+${node.more}` : '';
  return svg('a', {href: link(node.model), class: `node ${node.model === focus ? 'focus' : ''} ${lit && !lit.has(node.model) ? 'dim' : ''}`},
    svg('g', {transform: `translate(${x} ${y})`},
      svg('title', {}, `${node.model}\n${node.cadence}` + (more && `\n${node.more} more neighbours are not drawn`)),
      svg('rect', {class: 'box', width: box.width, height: box.height, rx: 8}),
      node.layer && svg('rect', {class: layerTone(node.layer), x: 8, y: 10, width: 3, height: box.height - 20, rx: 1.5}),
      svg('text', {class: 'title', x: 19, y: 23}, clip(node.model, 24)),
      svg('text', {class: node.overdue ? 'bad' : node.behind ? 'warn' : '', x: 19, y: 41}, clip(note, more ? 24 : 30)),
      svg('text', {x: box.width - 10, y: 41, 'text-anchor': 'end'}, more),
      svg('circle', {class: tone, cx: box.width - 14, cy: 18, r: 4})));
}

// graph draws nodes that come parents first. If lit is given, models outside it are dimmed.
export function graph(nodes, {focus, lit, link}) {
  if (!nodes.length) return empty('Nothing to draw', 'A model appears here once it compiles.');
  const {places, width, height} = layOut(withTables(nodes));
  const edges = [...places.values()].flatMap(to => to.node.dependsOn.filter(name => places.has(name)).map(name => {
    const from = places.get(name), x = from.x + box.width, y = from.y + box.height / 2, toY = to.y + box.height / 2, middle = to.x - box.gapX / 2;
    const strong = lit ? lit.has(name) && lit.has(to.node.model) : [name, to.node.model].includes(focus);
    return svg('path', {class: strong ? 'edge focus' : 'edge', d: `M${x} ${y}H${to.x - box.gapX}C${middle} ${y} ${middle} ${toY} ${to.x} ${toY}m-6 -4l6 4l-6 4`});
  }));
  return h('.canvas', svg('svg', {class: 'graph', width, height, role: 'group', 'aria-label': 'Dependencies'},
    edges, [...places.values()].map(place => place.node.table ? drawTable(place, lit) : drawNode(place, focus, lit, link))));
}
