import {explain, h, Refusal, toast} from './dom.js';

// session is the user, and now is the server's clock, in milliseconds.
export const state = {session: null, now: Date.now()};

async function call(path, init) {
  const response = await fetch('api/' + path, init).catch(() => {
    throw new Refusal('The server cannot be reached. Check your connection, and try again.');
  });
  const body = await response.json().catch(() => ({}));
  if (!response.ok) throw new Refusal(body.error ?? `The server answered ${response.status}.`);
  state.now = Date.parse(response.headers.get('Interlace-Now')) || Date.now();
  return body;
}

function encode(params) {
  const text = new URLSearchParams(Object.entries(params).filter(([, value]) => value)).toString();
  return text && '?' + text;
}

export const get = (path, params = {}) => call(path + encode(params));

// ask posts a request that changes nothing.
export const ask = (path, body) => call(path, {method: 'POST', headers: {'Content-Type': 'application/json'}, body: JSON.stringify(body)});

export async function post(path, body) {
  const reply = await ask(path, body);
  dispatchEvent(new Event('changed'));
  return reply;
}

const posting = new Set();

// action makes a button that posts, once at a time. done gives the words for the reply.
export const action = (spec, label, path, body, done) => h(spec, {
  id: body.id ? `${path}-${body.version}` : path,
  onclick: async () => {
    if (posting.has(path)) return;
    posting.add(path);
    await post(path, body).then(reply => toast(done(reply)), failure => toast(explain(failure), 'bad'));
    posting.delete(path);
  },
}, label);

export function route() {
  const url = new URL(location.hash.slice(1).replace(/^\/*/, '/'), 'http://console');
  return {page: url.pathname.slice(1) || 'models', params: Object.fromEntries(url.searchParams)};
}

export const href = (page, params = {}) => `#/${page}${encode(params)}`;
export const here = changes => href(route().page, {...route().params, ...changes});
export const modelLink = (model, params) => h('a.name', {href: href('model', {model, ...params})}, model);
export const isAdmin = () => ['admin', 'owner'].includes(state.session.role);

// choices links to the values of one parameter.
export const choices = (spec, name, current, options, reset = {offset: ''}) => h(spec, options.map(([value, text]) =>
  h('a', {id: `${name}-${value}`, href: here({...reset, [name]: value}), 'aria-current': value === current && 'true'}, text)));

export const pageSize = 50;

export function pager(offset, total) {
  offset = Number(offset) || 0;
  const link = (text, to, on) => on ? h('a.button', {href: here({offset: to})}, text) : h('button', {disabled: true}, text);
  const count = n => n.toLocaleString('en');
  return total > pageSize && h('.pager', h('span.muted', `${count(offset + 1)}–${count(Math.min(offset + pageSize, total))} of ${count(total)}`),
    link('Previous', Math.max(offset - pageSize, 0), offset > 0), link('Next', offset + pageSize, offset + pageSize < total));
}

// older pages through a list that is ordered by falling id.
export const older = (items, full, before) => (items.length >= full || !!before) && h('.pager',
  before && h('a.button', {href: here({before: ''})}, 'Newest'),
  items.length >= full && h('a.button', {href: here({before: items.at(-1).id})}, 'Older'));
