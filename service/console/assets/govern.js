import {badge, card, dialog, diff, empty, field, h, heading, input, muted, table, toast} from './dom.js';
import {edit, editor} from './editor.js';
import {layerBadge, sentence, stamp, toneOf, when} from './format.js';
import {rowsView} from './rows.js';
import {settingsDialog} from './settings.js';
import {ask, get, isAdmin, modelLink, older, pager, post, state} from './state.js';

function decide(p, verb, path, done) {
  dialog(`${verb} the change to ${p.model}`, [diff(p.diff), field('Note', input('note'), 'It goes in the audit log.')], verb, async f => {
    await post(path, {id: p.id, note: f.note});
    toast(done);
  });
}

function proposal(p) {
  const mine = p.author === state.session.user;
  const buttons = p.state === 'pending' && h('.tools',
    !isAdmin() && muted('Waiting for an admin'),
    mine && h('button', {id: `withdraw-${p.id}`, onclick: () => decide(p, 'Withdraw', 'reject', 'Withdrawn.')}, 'Withdraw'),
    !mine && isAdmin() && h('button', {id: `reject-${p.id}`, onclick: () => decide(p, 'Reject', 'reject', 'Rejected.')}, 'Reject'),
    isAdmin() && h('button.primary.approve', {id: `approve-${p.id}`, onclick: () => decide(p, 'Approve', 'approve', 'Approved. The next run uses it.')}, 'Approve'));
  const verdict = {out_of_date: 'The SQL or checks changed after this was proposed', replaced: `${p.author} proposed another change in its place`}[p.state] ??
    [`${sentence(p.state)} by ${p.decidedBy} `, when(p.decidedAt), p.note && `: ${p.note}`];
  return card(
    h('.line', modelLink(p.model, {tab: 'history'}), badge(sentence(p.state), toneOf(p.state)), muted(`${p.restores ? `restore of version ${p.restores} ` : ''}by ${p.author}, `, when(p.at))),
    buttons || muted(verdict), diff(p.diff));
}

export async function proposalsPage() {
  const {proposals} = await get('proposals');
  return [
    heading('Proposals', 'A scheduled model keeps running its approved SQL and checks until an admin approves the change.'),
    proposals.length ? proposals.map(proposal) : card(null, null, empty('No proposals')),
  ];
}

const draftDialog = () => dialog('Draft a silver model',
  field('From the table', input('table', '', {required: true, placeholder: 'raw.orders'}), 'The draft comes from its column names and types. No row is read.'),
  'Draft', async f => editor(await get('draft', {table: f.table})));

const deleteDialog = s => dialog(`Delete ${s.name}`, h('p', s.model ? 'Its versions, trigger and view go with it.' : 'Its versions go with it.'),
  'Delete', () => post('delete', {id: s.id}));

async function runDialog(s) {
  const result = h('.preview', muted('Running…'));
  dialog(s.name, [h('pre.code', s.sql), result]);
  result.replaceChildren(await rowsView(ask('preview', {sql: s.sql})));
}

export async function savedPage({offset}) {
  const {saved, total} = await get('saved', {offset});
  const rows = saved.map(s => [
    [h('.line', h('span.name', s.name), !s.shared && badge('Private')), s.description && h('.note', s.description)],
    s.model ? modelLink(s.model) : muted('Saved query'), layerBadge(s.layer), s.author, when(s.updatedAt),
    h('.tools', !s.model && h('button.link', {onclick: () => runDialog(s)}, 'Run'), h('button.link', {onclick: () => edit(s.id)}, 'Edit'),
      (isAdmin() || s.author === state.session.user) && h('button.link', {onclick: () => deleteDialog(s)}, 'Delete')),
  ]);
  return [
    heading('Saved', 'The queries and models that this workspace has written.', isAdmin() && h('button', {onclick: settingsDialog}, 'Settings'),
      h('button', {onclick: draftDialog}, 'Draft silver model'), h('button.primary', {onclick: () => editor()}, 'New model')),
    card(null, null, rows.length ? table(['Name', 'Model', 'Layer', 'Author', 'Changed', ''], rows, 'stacks') : empty('Nothing is saved yet'), pager(offset, total)),
  ];
}

export async function auditPage({before}) {
  const {entries} = await get('audit', {before});
  const rows = entries.map(e => [h('.nowrap', stamp(e.at)), e.user, badge(sentence(e.action), {approve: 'good', reject: 'bad', refuse: 'bad'}[e.action]),
    [e.name, e.proposal && muted(` (proposal ${e.proposal})`)], e.detail]);
  return [heading('Audit log'), card(null, null, rows.length ? table(['When', 'Who', 'Action', 'On', 'Detail'], rows) : empty('Nothing has happened yet'), older(entries, 100, before))];
}
