import {bars, dayLabel, timeCeiling} from './chart.js';
import {card, empty, h, heading, muted, table} from './dom.js';
import {editor} from './editor.js';
import {checksDot, dot, duration, flags, layerBadge, plural, stateDot, when} from './format.js';
import {choices, get, here, modelLink, pager, state} from './state.js';

export function searchBox(value, placeholder) {
  let timer;
  const search = event => {
    clearTimeout(timer);
    timer = setTimeout(() => location.replace(here({q: event.target.value, offset: ''})), 200);
  };
  return h('input', {id: 'search', type: 'search', value: value ?? '', placeholder, 'aria-label': placeholder, autocomplete: 'off', oninput: search});
}

function tiles(counts, show) {
  const tile = (key, label, note, tone) => h(`a.card.stat.${counts[key] ? tone : ''}`,
    {href: here({show: key === 'all' ? '' : key, offset: ''}), 'aria-current': key === show && 'true'},
    h('span.label', label), h('strong', counts[key].toLocaleString('en')), muted(note));
  return h('.stats', tile('all', 'Models', `in ${state.session.env}`, ''), tile('active', 'Active', 'rebuilding or waiting', ''),
    tile('overdue', 'Overdue', 'past their deadline', 'bad'), tile('failing', 'Failing', 'last run failed, or broken', 'bad'));
}

function activity(days, span) {
  const total = key => days.reduce((sum, day) => sum + day[key], 0);
  const counts = days.map(d => ({
    label: dayLabel(d.date), title: `${dayLabel(d.date)}: ${d.succeeded} succeeded, ${d.failed} failed, ${d.skipped} skipped`,
    parts: [['good', d.succeeded], ['bad', d.failed], ['idle', d.skipped]],
  }));
  const times = days.map(d => ({label: dayLabel(d.date), title: `${dayLabel(d.date)}: ${duration(d.duration)}`, parts: [['busy', d.duration]]}));
  const legend = h('.legend', ['succeeded', 'failed', 'skipped'].map(key => dot(key, `${total(key).toLocaleString('en')} ${key}`)));
  return h('.split',
    card('Runs per day', legend, bars('Runs per day', counts)),
    card('Run time per day', choices('nav.segments', 'days', span, [['', '7 days'], ['30', '30 days']], {}),
      bars('Run time per day', times, {top: timeCeiling, format: duration})));
}

const note = text => text && h('.note', {title: text}, text);

const lastRun = run => run ? [dot(run.outcome), ' ', muted(when(run.finishedAt))] : muted('Never');

function nextRun(m) {
  if (m.nextRun) return when(m.nextRun);
  return muted(m.state === 'waiting' && m.awaiting ? `${plural(m.awaiting, 'upstream')} to go` : '—');
}

export async function modelsPage({q, layer = '', show, offset, days = ''}) {
  const [list, daily] = await Promise.all([get('models', {q, layer, show, offset}), get('daily', {days})]);
  const layers = state.session.layers.map(name => [name, name]);
  const toolbar = [layers.length > 0 && choices('nav.segments', 'layer', layer, [['', 'All layers'], ...layers]), searchBox(q, 'Search models')];
  const rows = list.models.map(m => [
    [h('.line', modelLink(m.model), flags(m)), note([m.title, m.description].filter(Boolean).join(' · '))],
    layerBadge(m.layer), m.cadence, stateDot(m), h('.nowrap', nextRun(m)), h('.nowrap', lastRun(m.lastRun)), checksDot(m),
  ]);
  return [
    heading('Models', null, state.session.role && h('button.primary', {id: 'new', onclick: () => editor()}, 'New model')),
    tiles(list.counts, show),
    daily.days.length > 0 && activity(daily.days, days),
    card(null, toolbar,
      rows.length ? table(['Model', 'Layer', 'Cadence', 'State', 'Next run', 'Last run', 'Checks'], rows) : empty('No models match'),
      pager(offset, list.total)),
  ];
}
