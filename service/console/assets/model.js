import {bars, dayLabel, timeCeiling} from './chart.js';
import {badge, card, dialog, diff, empty, field, h, heading, input, list, muted, select, stat, table, toast} from './dom.js';
import {announce, editor} from './editor.js';
import {duration, flags, layerBadge, parseDuration, plural, shortDuration, stamp, stateDot, toneOf, when} from './format.js';
import {graph} from './graph.js';
import {checksTable, runsTable} from './runs.js';
import {action, choices, get, href, isAdmin, post, state} from './state.js';

const operable = m => state.session.operate && (!m.saved || isAdmin());

function triggerDialog({model, trigger: t, saved}) {
  const groups = {
    manual: h('p.muted', 'It runs only when someone selects Run now.'),
    cron: h('.pair', field('Cron expression', input('cron', t.cron ?? '0 3 * * *'), 'Minute, hour, day, month, weekday'),
      field('Time zone', input('timeZone', t.timeZone ?? 'UTC'), 'Such as Europe/Berlin')),
    every: field('Interval', input('every', shortDuration(t.every) || '1h'), 'Such as 15m, 6h or 1d'),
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
    m.saved && h('button', {id: 'edit', onclick: () => editor(m.saved)}, 'Edit'),
    operable(m) && [
      h('button', {id: 'trigger', onclick: () => triggerDialog(m)}, 'Trigger'),
      m.paused ? action('button', 'Resume', 'resume', body, 'Resumed.') : m.cadence !== 'Manual' && action('button', 'Pause', 'pause', body, 'Paused.'),
      (m.state === 'rebuilding' || m.state === 'waiting' && m.nextRun) && action('button', 'Cancel run', 'cancel', body, 'Cancelling.'),
      action('button.primary', 'Run now', 'run', body, 'The run is queued.'),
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
    field('Never more than this far behind', input('deadline', shortDuration(m.deadline)), 'From 1m to 365d. Leave it empty for none.'),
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
  const results = m.checks ?? [];
  const missing = m.declared.filter(c => !results.some(result => result.name === c.name));
  return card(`Checks ${m.checksPassed} of ${m.checksTotal} passed`, muted('From the last run that made them'), checksTable([...results, ...missing]));
}

async function historyTab(m) {
  const {versions, generations = []} = await get('history', {model: m.model});
  if (!versions) {
    return card('Published changes', null, generations.length ?
      table(['Generation', 'When'], generations.map(g => [String(g.number), stamp(g.at)])) : empty('Not published yet'));
  }
  const restore = v => post('restore', {id: m.saved.id, version: v.number}).then(announce, failure => toast(failure.message, 'bad'));
  return versions.map(v => card(
    [`Version ${v.number} `, muted(`by ${v.author}, `, when(v.at), v.approver && `, approved by ${v.approver}`, v.restores && `, restoring version ${v.restores}`)],
    v.number === m.saved.version ? badge('In force', 'good') : h('button', {onclick: () => restore(v)}, 'Restore'),
    v.diff ? diff(v.diff) : h('pre.diff', v.sql)));
}

const sqlTab = m => card('Definition', muted([m.strategy, m.owner && `owned by ${m.owner}`].filter(Boolean).join(', ')),
  m.sql ? h('pre.diff', m.sql) : empty('This model is a Go function'));

const tabs = {runs: runsTab, graph: graphTab, freshness: freshnessTab, checks: checksTab, history: historyTab, sql: sqlTab};

export async function modelPage(params) {
  const m = await get('model', {model: params.model});
  const tab = Object.hasOwn(tabs, params.tab) ? params.tab : 'runs', counted = m.stats.succeeded + m.stats.failed;
  const runAs = m.saved && (m.saved.runAs ? `runs as ${m.saved.runAs}` : 'an admin must run or schedule it');
  const title = m.saved && m.saved.name !== m.saved.table && m.saved.name;
  return [
    heading([m.model, layerBadge(m.layer), m.saved && !m.saved.shared && badge('Private'), flags(m)], [title, m.description].filter(Boolean).join(' · '), controls(m)),
    [m.fault, m.problem].filter(Boolean).map(text => h('p.notice.bad', text)),
    m.behind && h('p.notice.warn', `This model is refreshed by hand, but it reads ${m.behind.join(', ')}, which is refreshed automatically.`),
    h('.stats',
      stat('State', stateDot(m), m.state === 'waiting' && m.awaiting ? `${plural(m.awaiting, 'upstream')} to go` : runAs ?? ['last success ', when(m.lastSuccess)]),
      stat('Next run', when(m.nextRun), m.cadence),
      stat('Success rate', counted ? `${Math.round(m.stats.successRate * 100)}%` : '—', `over ${plural(counted, 'run')}`),
      stat('Median run time', m.stats.median ? duration(m.stats.median) : '—', 'skipped runs left out')),
    choices('nav.tabs', 'tab', tab, [['runs', 'Runs'], ['graph', 'Graph'], ['freshness', 'Freshness'], ['checks', 'Checks'], ['history', 'History'], ['sql', 'SQL']], {before: ''}),
    await tabs[tab](m, params),
  ];
}
