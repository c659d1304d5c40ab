import {badge, card, dialog, diff, empty, field, h, heading, input, list, muted, select, table, toast} from './dom.js';
import {editor} from './editor.js';
import {layerBadge, parseDuration, sentence, stamp, toneOf, when} from './format.js';
import {get, isAdmin, modelLink, older, pager, post, state} from './state.js';

function decide(p, verb, done) {
  dialog(`${sentence(verb)} the change to ${p.model}`, [diff(p.diff), field('Note', input('note'), 'It goes in the audit log.')],
    sentence(verb), async f => {
      await post(verb, {id: p.id, note: f.note});
      toast(done);
    });
}

function proposal(p) {
  const buttons = p.state === 'pending' && h('.tools',
    !isAdmin() && muted('Waiting for an admin'),
    (isAdmin() || p.author === state.session.user) && h('button.reject', {onclick: () => decide(p, 'reject', 'Rejected.')}, isAdmin() ? 'Reject' : 'Withdraw'),
    isAdmin() && h('button.primary.approve', {onclick: () => decide(p, 'approve', 'Approved. The next run uses the new SQL.')}, 'Approve'));
  const verdict = p.state === 'out_of_date' ? 'The SQL changed after this was proposed' : [`${sentence(p.state)} by ${p.decidedBy} `, when(p.decidedAt), p.note && `: ${p.note}`];
  return card(
    h('.line', modelLink(p.model, {tab: 'history'}), badge(sentence(p.state), toneOf(p.state)), muted(`${p.restores ? `restore of version ${p.restores} ` : ''}by ${p.author}, `, when(p.at))),
    buttons || muted(verdict), diff(p.diff));
}

export async function proposalsPage() {
  const {proposals} = await get('proposals');
  return [
    heading('Proposals', 'A scheduled model keeps running its approved SQL until an admin approves the change.'),
    proposals.length ? proposals.map(proposal) : card(null, null, empty('No proposals')),
  ];
}

const draftDialog = () => dialog('Draft a silver model',
  field('From the table', input('table', '', {required: true, placeholder: 'raw.orders'}), 'The draft comes from its column names and types. No row is read.'),
  'Draft', async f => editor(await get('draft', {table: f.table})));

const deleteDialog = s => dialog(`Delete ${s.name}`, h('p', s.model ? 'Its versions, trigger and view go with it.' : 'Its versions go with it.'),
  'Delete', () => post('delete', {id: s.id}));

function settingsDialog() {
  const {layers} = state.session;
  dialog('Workspace settings', [
    field('Layers, in order', input('layers', layers.join(', '), {placeholder: 'bronze, silver, gold'}), 'The models of a layer that you take out then have none.'),
    layers.length > 0 && h('.pair', field('Rename the layer', select('from', '', [['', 'None'], ...layers.map(name => [name, name])])), field('To', input('to'))),
    field('Keep old versions for', input('keep', '', {placeholder: 'Unchanged'}), 'Such as 90d, or 0d to keep them all.'),
  ], 'Save', async f => {
    const keep = f.keep.trim() ? parseDuration(f.keep) : null;
    if (f.layers !== layers.join(', ')) await post('layers', {layers: list(f.layers)});
    if (f.from) await post('layers', {from: f.from, to: f.to});
    if (keep !== null) await post('retention', {keep});
  });
}

export async function savedPage({offset}) {
  const {saved, total} = await get('saved', {offset});
  const rows = saved.map(s => [
    [h('.line', h('span.name', s.name), !s.shared && badge('Private')), s.description && h('.note', s.description)],
    s.model ? modelLink(s.model) : muted('Saved query'), layerBadge(s.layer), s.author, when(s.updatedAt),
    h('.tools', h('button.link', {onclick: () => editor(s)}, 'Edit'),
      (isAdmin() || s.author === state.session.user) && h('button.link', {onclick: () => deleteDialog(s)}, 'Delete')),
  ]);
  return [
    heading('Saved', 'The queries and models that this workspace has written.', isAdmin() && h('button', {onclick: settingsDialog}, 'Settings'),
      h('button', {onclick: draftDialog}, 'Draft silver model'), h('button.primary', {onclick: () => editor()}, 'New model')),
    card(null, null, rows.length ? table(['Name', 'Model', 'Layer', 'Author', 'Changed', ''], rows) : empty('Nothing is saved yet'), pager(offset, total)),
  ];
}

export async function auditPage({before}) {
  const {entries} = await get('audit', {before});
  const rows = entries.map(e => [h('.nowrap', stamp(e.at)), e.user, badge(sentence(e.action), {approve: 'good', reject: 'bad', refuse: 'bad'}[e.action]),
    [e.name, e.proposal && muted(` (proposal ${e.proposal})`)], e.detail]);
  return [heading('Audit log'), card(null, null, rows.length ? table(['When', 'Who', 'Action', 'On', 'Detail'], rows) : empty('Nothing has happened yet'), older(entries, 100, before))];
}
