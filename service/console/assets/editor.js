import {dialog, field, h, input, list, select, toast} from './dom.js';
import {href, post, state} from './state.js';

export const announce = ({proposal}) =>
  toast(proposal ? 'Proposed. The approved SQL keeps running until an admin approves the change.' : 'Saved.');

const kinds = {not_null: 'Not null', unique: 'Unique', row_count: 'Row count', row_count_change: 'Row count change', sql: 'Custom SQL'};

// Each argument is its key, its label, and how to read it.
const columns = ['columns', 'Columns, separated by commas', list];
const args = {
  not_null: [columns], unique: [columns], sql: [['sql', 'SELECT * FROM {{this}} WHERE …', String]],
  row_count: [['min', 'Least', number], ['max', 'Most', number]],
  row_count_change: [['maxDrop', 'Largest drop, %', number], ['maxGrowth', 'Largest growth, %', number]],
};

function number(text) {
  if (Number.isNaN(Number(text))) throw new Error(`${text} is not a number.`);
  return Number(text);
}

// checkRow returns an element whose read method gives the check.
function checkRow(check) {
  const inputs = args[check.kind].map(([key, label]) => {
    const props = {placeholder: label, 'aria-label': label}, value = [check[key] ?? ''].flat().join(', ');
    return key === 'sql' ? h('textarea.mono', {...props, rows: 2}, value) : input(null, value, props);
  });
  const severity = select(null, check.severity ?? (check.kind === 'row_count_change' ? 'warn' : 'error'),
    [['error', 'Block'], ['warn', 'Warn'], ['info', 'Info']], {'aria-label': 'On failure'});
  const row = h('.check', h('span', kinds[check.kind]), inputs, severity, h('button.link', {type: 'button', onclick: () => row.remove()}, 'Remove'));
  row.read = () => ({
    kind: check.kind, name: check.name, severity: severity.value,
    ...Object.fromEntries(args[check.kind].flatMap(([key, , read], i) => inputs[i].value.trim() ? [[key, read(inputs[i].value)]] : [])),
  });
  return row;
}

// editor edits a saved query, or makes one from a draft or from nothing.
export function editor(saved = {mode: 'table', shared: true}) {
  const fixed = !!saved.model, checks = h('div', saved.checks?.map(checkRow));
  const add = select(null, '', [['', 'Add a check…'], ...Object.entries(kinds)], {
    'aria-label': 'Add a check',
    onchange: () => { checks.append(checkRow({kind: add.value})); add.value = ''; },
  });
  const checksField = h('.field', h('span', 'Checks'), checks, add);
  const tableField = field('Table name', input('table', saved.table, {disabled: fixed, placeholder: 'daily_revenue'}));
  const show = mode => { checksField.hidden = mode !== 'table'; tableField.hidden = !mode; };
  show(saved.mode);
  dialog(saved.id ? `Edit ${saved.name}` : 'New model', [
    h('.pair', field('Name', input('name', saved.name, {required: true})), field('Description', input('description', saved.description))),
    h('.pair',
      field('Mode', select('mode', saved.mode ?? '', [['table', 'Table'], ['statement', 'Statement'], ['', 'Saved query']], {disabled: fixed, onchange: event => show(event.target.value)})),
      tableField,
      field('Layer', select('layer', saved.layer, [['', 'None'], ...state.session.layers.map(name => [name, name])])),
      field('Visibility', select('shared', saved.shared ? 'yes' : '', [['yes', 'Shared'], ['', 'Private']]))),
    field('SQL', h('textarea.mono', {name: 'sql', rows: 11, spellcheck: 'false', required: true}, saved.sql),
      'On a scheduled model, a change to the SQL or to a SQL check waits for approval.'),
    checksField,
  ], 'Save', async f => {
    const mode = fixed ? saved.mode : f.mode;
    const definition = {
      name: f.name, description: f.description, shared: !!f.shared, layer: f.layer, mode, table: fixed ? saved.table : mode && f.table,
      // A browser changes line endings, which must not count as an edit.
      sql: lines(f.sql) === lines(saved.sql ?? '') ? saved.sql : lines(f.sql),
      checks: mode === 'table' ? [...checks.children].map(row => row.read()) : [],
    };
    if (saved.id) return announce(await post('edit', {id: saved.id, version: saved.version, definition}));
    const {model} = await post('create', definition);
    location.hash = model ? href('model', {model}) : href('saved');
  });
}

const lines = text => text.replace(/\r\n?/g, '\n');
