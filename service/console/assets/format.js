import {badge, h, muted, Refusal} from './dom.js';
import {state} from './state.js';

const second = 1e9;
// Each unit is its short name, its seconds and its spellings.
const units = [['w', 604800, /^w(eeks?)?$/], ['d', 86400, /^d(ays?)?$/], ['h', 3600, /^h(rs?|ours?)?$/], ['min', 60, /^m(ins?|inutes?)?$/], ['s', 1, /^s(ecs?|econds?)?$/]];

// The API's durations are in nanoseconds.
export function duration(ns) {
  const s = Math.round(ns / second);
  if (ns < second) return `${Math.round(ns / 1e6)} ms`;
  if (s < 10) return `${+(ns / second).toFixed(1)} s`;
  if (s < 60) return `${s} s`;
  const [big, small, names] = s < 3600 ? [60, 1, ['min', 's']] : s < 86400 ? [3600, 60, ['h', 'min']] : [86400, 3600, ['d', 'h']];
  const rest = Math.floor(s % big / small);
  return `${Math.floor(s / big)} ${names[0]}` + (rest ? ` ${rest} ${names[1]}` : '');
}

// shortDuration loses nothing, so it can go in a form.
export function shortDuration(ns) {
  const [unit, size] = units.find(([, size]) => ns / second % size === 0) ?? ['s', 1];
  return ns ? `${ns / second / size} ${unit}` : '';
}

// parseDuration reads whatever the pages show, such as 1 min, 2 h 30 min and 7 days.
export function parseDuration(text) {
  const part = /(\d+(?:\.\d+)?)\s*([a-z]+)\s*/g, lower = text.trim().toLowerCase();
  const seconds = [...lower.matchAll(part)].reduce((sum, [, n, name]) => sum + n * units.find(([, , spellings]) => spellings.test(name))?.[1], 0);
  if (!lower || lower.replace(part, '') || !(seconds < 9e9)) throw new Refusal('Write a length of time such as 15 min, 6 h or 7 days.');
  return Math.round(seconds) * second;
}

export const stamp = time => new Date(time).toISOString().slice(0, 19).replace('T', ' ') + ' UTC';

export function when(time) {
  if (!time) return muted('—');
  const gap = (Date.parse(time) - state.now) / 1000, size = Math.abs(gap);
  const span = size < 3570 ? `${Math.round(size / 60)} min` : size < 172800 ? `${Math.round(size / 3600)} h` : `${Math.round(size / 86400)} days`;
  const text = size < 45 ? (gap > 0 ? 'in a moment' : 'just now') : gap > 0 ? `in ${span}` : `${span} ago`;
  return h('time', {datetime: time, title: stamp(time)}, text);
}

export const sentence = text => text[0].toUpperCase() + text.slice(1).replaceAll('_', ' ');
export const plural = (n, noun) => `${n.toLocaleString('en')} ${noun}${n === 1 ? '' : 's'}`;

const tones = {
  succeeded: 'good', passed: 'good', approved: 'good', additive: 'good', failed: 'bad', error: 'bad', rejected: 'bad', breaking: 'bad',
  running: 'busy', rebuilding: 'busy', queued: 'warn', waiting: 'warn', pending: 'warn',
};
export const toneOf = word => tones[word] ?? '';
export const dot = (word, text = sentence(word), tone = toneOf(word)) => h(`span.dot.${tone}`, text);

export function layerTone(layer) {
  const name = layer.toLowerCase();
  return ['bronze', 'silver', 'gold'].includes(name) ? name : 'busy';
}
export const layerBadge = layer => layer ? badge(layer, layerTone(layer)) : '';

// flags are the things about a model that need attention.
export const flags = m => [
  m.overdue && badge('Overdue', 'bad', `It was due by ${stamp(m.freshUntil)}`),
  (m.fault || m.problem) && badge('Broken', 'bad', m.fault || m.problem),
  m.notRefreshed && badge('Manual inputs', 'warn', `Its runs do not refresh ${m.notRefreshed.join(', ')}`),
  m.behind && badge('Falls behind', 'warn', `Refreshed by hand, but it reads ${m.behind.join(', ')}`),
];

export const stateDot = m => m.paused && m.state === 'idle' ? dot('paused') : dot(m.state);

export function checksDot(m) {
  if (!m.checksTotal) return muted('—');
  if (!m.checks) return muted('Not run yet');
  const blocked = m.checks.some(c => c.status !== 'passed' && c.severity === 'error');
  return dot('', `${m.checksPassed} of ${m.checksTotal}`, m.checksPassed === m.checksTotal ? 'good' : blocked ? 'bad' : m.checksPassed === m.checks.length ? '' : 'warn');
}
