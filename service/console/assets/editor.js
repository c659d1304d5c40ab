import {dialog, explain, field, h, input, list, muted, Refusal, select, toast} from './dom.js';
import {rowsView} from './rows.js';
import {ask, get, href, post, state} from './state.js';

export function announcement({proposal}) {
  if (!proposal) return 'Saved.';
  return `Proposed${proposal.replaces ? ', in place of your earlier proposal' : ''}. The approved SQL and checks keep running until an admin approves the change.`;
}

const kinds = {not_null: 'Not null', unique: 'Unique', row_count: 'Row count', row_count_change: 'Row count change', sql: 'Custom SQL'};

// Each argument is its key, its label, and how to read it.
const columns = ['columns', 'Columns, separated by commas', (text, before) => text === before?.join(', ') ? before : list(text)];
const args = {
  not_null: [columns], unique: [columns], sql: [['sql', 'SELECT * FROM {{this}} WHERE …', keepEndings]],
  row_count: [['min', 'Least', number], ['max', 'Most', number]],
  row_count_change: [['maxDrop', 'Largest drop, %', number], ['maxGrowth', 'Largest growth, %', number]],
};

function number(text) {
  if (Number.isNaN(Number(text))) throw new Refusal(`${text} is not a number.`);
  return Number(text);
}

// checkRow returns an element whose read method gives the check.
function checkRow(check) {
  const inputs = args[check.kind].map(([key, label]) => {
    const props = {placeholder: label, 'aria-label': label}, value = [check[key] ?? ''].flat().join(', ');
    props.required = key === 'sql' || key === 'columns';
    return key === 'sql' ? h('textarea.mono', {...props, rows: 2}, value) : input(null, value, props);
  });
  const severity = select(null, check.severity ?? (check.kind === 'row_count_change' ? 'warn' : 'error'),
    [['error', 'Block'], ['warn', 'Warn'], ['info', 'Info']], {'aria-label': 'On failure'});
  const name = input(null, check.name, {class: 'check-name', placeholder: 'Name (optional)', 'aria-label': 'Name of the check'});
  const row = h('.check', h('span', kinds[check.kind]), name, inputs, severity, h('button.link', {type: 'button', onclick: () => row.remove()}, 'Remove'));
  row.read = () => ({
    kind: check.kind, name: name.value.trim(), severity: severity.value,
    ...Object.fromEntries(args[check.kind].flatMap(([key, , read], i) => inputs[i].value.trim() ? [[key, read(inputs[i].value, check[key])]] : [])),
  });
  return row;
}

// edit opens a saved query as it is now. If the user has a proposal pending, they go on from that.
export async function edit(id) {
  try {
    const [{saved: [saved]}, {proposals}] = await Promise.all([get('saved', {id}), get('proposals')]);
    if (!saved) throw new Refusal('It has been deleted, or made private.');
    const mine = proposals.find(p => p.saved === id && p.state === 'pending' && p.author === state.session.user);
    const kept = mine?.allChecks ? [] : saved.checks?.filter(check => check.kind !== 'sql') ?? [];
    editor(mine ? {...saved, sql: mine.sql, checks: [...kept, ...mine.checks ?? []]} : saved,
      mine && 'This is the change that you have proposed. If you edit its SQL or checks, the new proposal replaces it.');
  } catch (failure) {
    toast(explain(failure), 'bad');
  }
}

// editor edits a saved query, or makes one from a draft or from nothing.
export function editor(saved = {mode: 'table', shared: true}, notice) {
  const fixed = !!saved.model, checks = h('div', saved.checks?.map(checkRow));
  const add = select(null, '', [['', 'Add a check…'], ...Object.entries(kinds)], {
    'aria-label': 'Add a check',
    onchange: () => { checks.append(checkRow({kind: add.value})); add.value = ''; },
  });
  const checksField = h('.field', h('span', 'Checks'), checks, add);
  const tableField = field('Table name', input('table', saved.table, {disabled: fixed, required: true, placeholder: 'daily_revenue'}));
  const sql = h('textarea.mono', {name: 'sql', rows: 11, spellcheck: 'false', required: true}, saved.sql);
  const result = h('.preview', {'aria-live': 'polite'});
  const preview = h('button', {
    type: 'button',
    onclick: async () => {
      preview.disabled = true;
      result.replaceChildren(muted('Running…'));
      result.replaceChildren(await rowsView(ask('preview', {table: saved.table, sql: sql.value})));
      result.scrollIntoView({block: 'nearest'});
      preview.disabled = false;
    },
  }, 'Preview');
  const show = mode => {
    checksField.hidden = mode !== 'table';
    tableField.hidden = !mode;
    preview.hidden = mode === 'statement';
  };
  show(saved.mode);
  dialog(saved.id ? `Edit ${saved.name}` : 'New model', [
    notice && h('p.notice.warn', notice),
    h('.pair', field('Name', input('name', saved.name, {required: true})), field('Description', input('description', saved.description))),
    h('.pair',
      field('Mode', select('mode', saved.mode ?? '', [['table', 'Table'], ['statement', 'Statement'], ['', 'Saved query']], {disabled: fixed, onchange: event => show(event.target.value)})),
      tableField,
      field('Layer', select('layer', saved.layer, [['', 'None'], ...state.session.layers.map(name => [name, name])])),
      field('Visibility', select('shared', saved.shared ? 'yes' : '', [['yes', 'Shared'], ['', 'Private']]))),
    field('SQL', sql, 'On a scheduled model, a change to the SQL or the checks waits for approval.'),
    result,
    checksField,
  ], 'Save', async f => {
    const mode = fixed ? saved.mode : f.mode;
    const definition = {
      name: f.name, description: f.description, shared: !!f.shared, layer: f.layer, mode, table: fixed ? saved.table : mode && f.table,
      sql: keepEndings(f.sql, saved.sql),
      checks: mode === 'table' ? [...checks.children].map(row => row.read()) : [],
    };
    if (saved.id) return toast(announcement(await post('edit', {id: saved.id, version: saved.version, definition})));
    const {model} = await post('create', definition);
    location.hash = model ? href('model', {model}) : href('saved');
  }, preview);
}

// A browser changes line endings, which must not count as an edit.
function keepEndings(text, before = '') {
  const lines = text => text.replace(/\r\n?/g, '\n');
  return lines(text) === lines(before) ? before : lines(text);
}
