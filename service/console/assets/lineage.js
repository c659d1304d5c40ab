import {badge, card, diff, empty, explain, h, heading, muted, table} from './dom.js';
import {plural, sentence, toneOf} from './format.js';
import {graph} from './graph.js';
import {searchBox} from './models.js';
import {get, here, href, modelLink, pager, state} from './state.js';

const columnLink = ref => h('a.chip', {href: href('lineage', ref.column === '*' ? {model: ref.model} : ref)}, `${ref.model}.${ref.column}`);

function columnsCard(model, reply, column) {
  const rows = reply.columns?.map(c => [
    h('a.name', {href: here({column: c.name}), 'aria-current': c.name === column && 'true'}, c.name), muted(c.type), c.sources.length ? h('.chips', c.sources.map(columnLink)) : muted('No other model'),
  ]);
  return card(`Columns of ${model}`, h('a', {href: href('model', {model})}, 'Open model'),
    rows?.length ? table(['Column', 'Type', 'Comes from'], rows) : empty('Its columns are not known', reply.error));
}

function impactCard(column, impact) {
  if (!impact) return card('Impact', null, empty('Choose a column', 'See what a change to it would reach.'));
  const group = (title, items, link) => items.length > 0 && [h('h3', `${title} (${items.length})`), h('.chips', items.slice(0, 200).map(link), items.length > 200 && muted('and more'))];
  const chip = model => h('a.chip', {href: href('lineage', {model})}, model);
  const groups = [group('Columns derived from it', impact.columns, columnLink), group('Models whose rows it decides', impact.rows, chip),
    group('Models that take every column', impact.whole, chip)].filter(Boolean);
  return card(`Impact of ${column}`, null, groups.length ? h('.body', groups) : empty('Nothing downstream uses it'));
}

export async function lineagePage({model, column, q}) {
  const [{nodes, total}, found, columns, impact] = await Promise.all([
    get('graph', {model}), q && get('models', {q, limit: 12}),
    model && get('columns', {model}).catch(failure => ({error: explain(failure)})), model && column && get('impact', {model, column}),
  ]);
  const lit = impact && new Set([model, ...impact.columns.map(ref => ref.model), ...impact.rows, ...impact.whole]);
  const link = name => href('lineage', {model: name});
  const matches = found && h('.body.chips', found.models.map(m => h('a.chip', {href: link(m.model)}, m.model)), !found.total && muted('No models match'));
  return [
    heading('Lineage', 'Choose a model, then one of its columns.', model && h('a.button', {href: href('lineage')}, 'Show all')),
    card(nodes.length < total ? `${nodes.length} of ${plural(total, 'model')}` : plural(total, 'model'), searchBox(q, 'Find a model'), matches, graph(nodes, {focus: model, lit, link})),
    model && h('.split', columnsCard(model, columns, column), impactCard(column, impact)),
  ];
}

export async function planPage({offset}) {
  const plan = await get('plan', {offset});
  const change = c => card(
    h('.line', c.kind === 'removed' ? c.model : modelLink(c.model), badge(sentence(c.kind)), badge(sentence(c.class), toneOf(c.class)), c.history && badge(`History ${c.history}`, 'warn')),
    muted(c.reason, c.kind !== 'removed' && !c.build && '; no rebuild'), c.diff && diff(c.diff));
  return [
    heading('Pending plan', `How the definitions differ from what ${state.session.env} publishes.`),
    plan.broken && h('p.notice.bad', 'These models are broken. They, and those that read them, cannot be built.'), plan.errors?.map(text => h('pre.code', text)),
    !plan.broken && !plan.total && card(null, null, empty('Nothing is pending', 'Every definition is published.')),
    plan.changes.map(change), pager(offset, plan.total),
  ];
}
