import {badge, card, dialog, empty, h, heading, muted, table} from './dom.js';
import {dot, duration, plural, sentence, stamp, toneOf, when} from './format.js';
import {get, modelLink, older, pageSize} from './state.js';

export function checksTable(results) {
  const severities = {error: 'Block', warn: 'Warn', info: 'Info'};
  const tone = c => c.status !== 'passed' && c.severity !== 'error' ? 'warn' : toneOf(c.status);
  return table(['Check', 'On failure', 'Result', 'Detail'], results.map(c => [
    h('span.name', c.name), severities[c.severity], c.status ? dot(c.status, undefined, tone(c)) : muted('Not run'),
    [c.message, c.sample && h('pre.code', c.sample.join('\n'))],
  ]), 'stacks');
}

export const kept = run => run.kept && `Nothing was published: readers still get the table of ${stamp(run.kept)}.`;

export const written = run => [[run.inserted, 'inserted'], [run.updated, 'updated'], [run.deleted, 'deleted']]
  .filter(([n]) => n).map(([n, verb]) => `${n.toLocaleString('en')} ${verb}`).join(', ');

function showRun(run) {
  const facts = [['Queued', run.queuedAt], ['Started', run.startedAt], ['Finished', run.finishedAt]].filter(([, time]) => time);
  dialog(`Run ${run.id} of ${run.model ?? run.pipeline}`, [
    h('dl', h('dt', 'Outcome'), h('dd', dot(run.outcome)), facts.map(([name, time]) => [h('dt', name), h('dd', stamp(time))])),
    run.kept && h('p.notice.warn', kept(run)), run.message && h('pre.code', run.message), run.checks && checksTable(run.checks),
  ]);
}

function detail(run) {
  if (run.unchanged) return muted('Already up to date');
  const text = run.kept ? `The old table was kept. ${run.message}` : written(run) || run.message;
  return h('.note', {title: text}, text);
}

function cause(run) {
  return {upstream: `After ${run.by}`, reader: `For ${run.by}`, manual: run.by ? `By ${run.by}` : 'Manual', report: 'Reported'}[run.cause] ?? sentence(run.cause);
}

export function runsTable(runs, before, named) {
  if (!runs.length) return [empty('No runs yet'), older(runs, pageSize, before)];
  const name = run => run.model ? modelLink(run.model) : h('.line', h('span.name', run.pipeline), badge('Pipeline'));
  const checks = run => run.checks ? `${run.checks.filter(c => c.status === 'passed').length} of ${run.checks.length}` : muted('—');
  return [
    table([...(named ? ['Name'] : []), 'Outcome', 'When', 'Trigger', 'Run time', 'Checks', 'Detail', ''], runs.map(run => [
      ...(named ? [name(run)] : []),
      h('.line', dot(run.outcome), run.attempts > 1 && badge(plural(run.attempts, 'attempt'))), when(run.startedAt ?? run.queuedAt), cause(run),
      run.startedAt && run.finishedAt ? duration(run.duration) : muted('—'), checks(run), detail(run),
      h('button.link', {onclick: () => showRun(run)}, 'View'),
    ])),
    older(runs, pageSize, before),
  ];
}

export async function runsPage({before}) {
  const {runs} = await get('runs', {before});
  return [heading('Runs', 'Models and pipelines, newest first.'), card(null, null, runsTable(runs, before, true))];
}
