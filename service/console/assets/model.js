import {bars, dayLabel, timeCeiling} from './chart.js';
import {badge, card, dialog, diff, empty, field, h, heading, input, list, muted, select, stat, table} from './dom.js';
import {announcement, edit} from './editor.js';
import {duration, flags, layerBadge, parseDuration, plural, shortDuration, stamp, stateDot, toneOf, when} from './format.js';
import {graph} from './graph.js';
import {rowsView} from './rows.js';
import {checksTable, kept, runsTable, written} from './runs.js';
import {action, choices, get, href, isAdmin, post, state} from './state.js';

const operable = m => state.session.operate && (!m.saved || isAdmin());

function triggerDialog({model, trigger: t, saved}) {
  const groups = {
    manual: h('p.muted', 'It runs only when someone selects Run now.'),
    cron: h('.pair', field('Cron expression', input('cron', t.cron ?? '0 3 * * *'), 'Minute, hour, day, month, weekday'),
      field('Time zone', input('timeZone', t.timeZone ?? 'UTC'), 'Such as Europe/Berlin')),
    every: field('Interval', input('every', shortDuration(t.every) || '1 h'), 'Such as 15 min, 6 h or 1 day'),
    after: h('div', field('Upstream models', input('models', t.models?.join(', ')), 'Separated by commas; 16 upstreams at most'),
      field('Upstream pipelines', input('pipelines', t.pipelines?.join(', '))),
      field('Run when', select('all', t.all ? 'all' : '', [['', 'Any of them succeeds'], ['all', 'All of them have succeeded']]))),
    defined: h('p.muted', 'It follows the schedule in its own definition, if it has one.'),
  };
  const show = kind => Object.entries(groups).forEach(([key, group]) => { group.hidden = key !== kind; });
  const kind = t.cron ? 'cron' : t.every ? 'every' : t.models || t.pipelines ? 'after' : 'manual';
  const kinds = [['cron', 'On a schedule'], ['every', 'At an interval'], ['after', 'After upstreams'], ['manual', 'Manually'], ...(saved ? [] : [['defined', 'As defined']])];
  const read = {
    cron: f => ({cron: f.cron, timeZone: f.timeZone}), every: f => ({every: parseDuration(f.every)}), manual: () => ({}), defined: () => null,
    after: f => ({models: list(f.models), pipelines: list(f.pipelines), all: f.all === 'all'}),
  };
  show(kind);
  dialog('Trigger', [field('Run', select('kind', kind, kinds, {onchange: event => show(event.target.value)})), Object.values(groups)],
    'Save', f => post('trigger', {model, version: saved?.version, trigger: read[f.kind](f)}));
}

function controls(m) {
  const body = {model: m.model, version: m.saved?.version};
  return [
    m.saved && h('button', {id: 'edit', onclick: () => edit(m.saved.id)}, 'Edit'),
    operable(m) && [
      h('button', {id: 'trigger', onclick: () => triggerDialog(m)}, 'Trigger'),
      m.paused ? action('button', 'Resume', 'resume', body, () => 'Resumed.') : m.cadence !== 'Manual' && action('button', 'Pause', 'pause', body, () => 'Paused.'),
      (m.state === 'rebuilding' || m.state === 'waiting' && m.nextRun) && action('button', 'Cancel run', 'cancel', body, () => 'Cancelling.'),
      m.state === 'rebuilding' ? h('button.primary', {id: 'run', 'aria-disabled': 'true'}, 'Running') : action('button.primary', 'Run now', 'run', body, () => 'The run is queued.'),
    ],
  ];
}

async function runsTab(m, {before}) {
  const {runs} = await get('runs', {model: m.model, before});
  const timed = runs.filter(run => run.startedAt && ['succeeded', 'failed'].includes(run.outcome)).reverse();
  const columns = timed.map(run => ({
    label: `${dayLabel(run.startedAt)} ${stamp(run.startedAt).slice(11, 16)}`, title: `${stamp(run.startedAt)}: ${run.outcome} in ${duration(run.duration)}`,
    parts: [[run.unchanged ? 'idle' : toneOf(run.outcome), Math.max(run.duration, 1)]],
  }));
  return [
    timed.length > 0 && card('Run time', muted('The dashed line is the median'),
      bars('Run time', columns, {width: 1240, height: 150, top: timeCeiling, format: duration, line: m.stats.median})),
    card(null, null, runsTable(runs, before, false)),
  ];
}

async function graphTab({model}) {
  const {nodes} = await get('graph', {model});
  return card('What it reads, and what reads it', h('a', {href: href('lineage', {model})}, 'Trace its columns'),
    graph(nodes, {focus: model, link: name => href('model', {model: name, tab: 'graph'})}));
}

function freshnessTab(m) {
  const change = () => dialog('Freshness deadline',
    field('Never more than this far behind', input('deadline', shortDuration(m.deadline)), 'From 1 min to 365 days. Leave it empty for none.'),
    'Save', f => post('deadline', {model: m.model, deadline: f.deadline.trim() ? parseDuration(f.deadline) : 0}));
  const moment = time => time ? [when(time), ' ', muted(`(${stamp(time)})`)] : 'Never';
  return card('Freshness', operable(m) && h('button', {onclick: change}, 'Set deadline'), h('.body',
    h('dl', h('dt', 'Status'), h('dd', m.overdue ? badge('Overdue', 'bad') : m.deadline ? badge('Fresh', 'good') : 'No deadline, so it is never late'),
      h('dt', 'Last success'), h('dd', moment(m.lastSuccess)),
      !!m.deadline && [h('dt', 'Deadline'), h('dd', duration(m.deadline)), h('dt', m.overdue ? 'Was due' : 'Due'), h('dd', moment(m.freshUntil))]),
    h('p.muted', 'A deadline counts from the last successful run. It reports and alerts, and never starts a run.')));
}

function checksTab(m) {
  if (!m.declared.length) return card(null, null, empty('No checks', 'Checks run inside every rebuild, and can keep bad rows from being published.'));
  const left = [...m.checks ?? []];
  const results = m.declared.map(c => {
    const i = left.findIndex(result => result.name === c.name);
    return i < 0 ? c : left.splice(i, 1)[0];
  });
  return card(m.checksLine, m.checks && muted('From the last run that made them'), checksTable(results));
}

async function historyTab(m) {
  const {versions, generations = []} = await get('history', {model: m.model});
  if (!versions) {
    return card('Published changes', null, generations.length ?
      table(['Generation', 'When'], generations.map(g => [String(g.number), stamp(g.at)])) : empty('Not published yet'));
  }
  const restore = v => action('button', 'Restore', 'restore', {id: m.saved.id, version: v.number, base: m.saved.version}, announcement);
  return versions.map(v => card(
    [`Version ${v.number} `, muted(`by ${v.author}, `, when(v.at), v.approver && `, approved by ${v.approver}`, v.restores && `, restoring version ${v.restores}`)],
    v.number === m.saved.version ? badge('In force', 'good') : restore(v),
    v.changed && h('p.body.muted', `Changed: ${v.changed.join(', ')}`), v.diff ? diff(v.diff) : !v.changed && h('pre.diff', v.sql)));
}

const sqlTab = m => card('Definition', muted([m.strategy, m.owner && `owned by ${m.owner}`].filter(Boolean).join(', ')),
  m.sql ? h('pre.diff', m.sql) : empty('This model is a Go function'));

const rowsTab = async ({model}) => card(null, null, await rowsView(get('rows', {model})));

function lastWrite({lastWrite: run, builtAt}) {
  if (run) return stat('Last refresh', run.delta ? 'From changes' : 'In full', [written(run) || 'no rows written', ', ', when(run.finishedAt)]);
  return stat('Last refresh', builtAt ? when(builtAt) : '—', builtAt ? 'made outside the scheduler' : 'never built');
}

const tabs = {runs: runsTab, rows: rowsTab, graph: graphTab, freshness: freshnessTab, checks: checksTab, history: historyTab, sql: sqlTab};

const notices = m => h('.notices',
  [m.fault, m.problem].filter(Boolean).map(text => h('p.notice.bad', text)),
  m.lastRun?.outcome === 'failed' && h('p.notice.bad', 'The last run failed. ', kept(m.lastRun)),
  m.notRefreshed && h('p.notice.warn', `Its runs do not refresh ${m.notRefreshed.join(', ')}, so its rows are only as new as the last run there.`),
  m.behind && h('p.notice.warn', `This model is refreshed by hand, but it reads ${m.behind.join(', ')}, which is refreshed automatically.`));

export async function modelPage(params) {
  const m = await get('model', {model: params.model});
  const tab = Object.hasOwn(tabs, params.tab) ? params.tab : 'runs', counted = m.stats.succeeded + m.stats.failed;
  const runAs = m.saved && (m.saved.runAs ? `runs as ${m.saved.runAs}` : 'an admin must run or schedule it');
  return [
    heading([m.model, layerBadge(m.layer), m.saved && !m.saved.shared && badge('Private'), flags(m)], [m.title, m.description].filter(Boolean).join(' · '), controls(m)),
    notices(m),
    h('.stats',
      stat('State', stateDot(m), m.state === 'waiting' && m.awaiting ? `${plural(m.awaiting, 'upstream')} to go` : runAs ?? ['last success ', when(m.lastSuccess)]),
      stat('Next run', when(m.nextRun), m.cadence),
      lastWrite(m),
      stat('Success rate', counted ? `${Math.round(m.stats.successRate * 100)}%` : '—', `over ${plural(counted, 'run')}`),
      stat('Median run time', m.stats.median ? duration(m.stats.median) : '—', 'skipped runs left out')),
    choices('nav.tabs', 'tab', tab, [['runs', 'Runs'], ...m.readable ? [['rows', 'Rows']] : [], ['graph', 'Graph'], ['freshness', 'Freshness'], ['checks', 'Checks'], ['history', 'History'], ['sql', 'SQL']], {before: ''}),
    await tabs[tab](m, params),
  ];
}
