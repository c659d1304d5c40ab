// Elements are only ever built from nodes and strings, so no text can become markup.

function fill(el, props, children) {
  for (const [name, value] of Object.entries(props ?? {})) {
    if (name.startsWith('on')) el[name] = (el.handlers ??= {})[name] = value;
    else if (value === true) el.setAttribute(name, '');
    else if (value !== false && value != null) el.setAttribute(name, value);
  }
  el.append(...children.flat(Infinity).filter(child => child != null && child !== false && child !== ''));
  return el;
}

// h('a.big', {href}, 'text') makes an element with classes. The properties may be left out.
export function h(spec, ...rest) {
  const [tag, ...classes] = spec.split('.');
  const props = rest[0]?.constructor === Object ? rest.shift() : null;
  const el = fill(document.createElement(tag || 'div'), props, rest);
  el.classList.add(...classes.filter(Boolean));
  return el;
}

export const svg = (tag, props, ...children) => fill(document.createElementNS('http://www.w3.org/2000/svg', tag), props, children);

// morph makes an element like another, handlers included. What stays keeps its focus, its scroll and what was typed in it.
export function morph(el, next) {
  if (el.nodeName !== next.nodeName || el.id !== next.id) return el.replaceWith(next);
  if (el.nodeType === Node.TEXT_NODE) return void (el.data !== next.data && (el.data = next.data));
  for (const {name} of [...el.attributes]) if (!next.hasAttribute(name)) el.removeAttribute(name);
  for (const {name, value} of next.attributes) if (el.getAttribute(name) !== value) el.setAttribute(name, value);
  for (const name of Object.keys({...el.handlers, ...next.handlers})) el[name] = next.handlers?.[name] ?? null;
  el.handlers = next.handlers;
  if (el.nodeName === 'INPUT' && el !== document.activeElement) el.value = next.value;
  const before = [...el.childNodes], after = [...next.childNodes];
  before.slice(after.length).forEach(child => child.remove());
  after.forEach((child, i) => before[i] ? morph(before[i], child) : el.append(child));
}

export const badge = (text, tone = '', title) => h(`span.badge.${tone}`, {title}, text);
export const muted = (...text) => h('span.muted', text);
export const empty = (title, hint) => h('.empty', h('strong', title), hint && h('p', hint));
export const card = (title, tools, ...body) => h('section.card', (title || tools) && h('.card-head', title && h('h2', title), tools), body);
export const heading = (title, hint, ...tools) => h('.heading', h('div', h('h1', title), hint && h('p.muted', hint)), h('.tools', tools));
export const stat = (label, value, note) => h('.card.stat', h('span.label', label), h('strong', value), muted(note));

export function table(headings, rows, classes = '') {
  return h('.scroll', h(`table.${classes}`, h('thead', h('tr', headings.map(name => h('th', {scope: 'col'}, name)))),
    h('tbody', rows.map(cells => h('tr', cells.map(cell => h('td', cell)))))));
}

// A Refusal has a message that is meant for the user. Any other error is a fault of ours.
export class Refusal extends Error {}

export function explain(failure) {
  if (failure instanceof Refusal) return failure.message[0].toUpperCase() + failure.message.slice(1);
  console.error(failure);
  return 'Something went wrong in this page. Reload it, and try again.';
}

export function diff(text) {
  const tones = {'+': 'added', '-': 'removed', '@': 'hunk'};
  return h('pre.diff', text.trimEnd().split('\n').slice(2).map(line => h(`span.${tones[line[0]] ?? ''}`, line + '\n')));
}

let toastTimer;
export function toast(message, tone = '') {
  const box = document.getElementById('toast');
  box.replaceChildren(h(`.toast.${tone}`, message));
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => box.replaceChildren(), 6000);
}

// dialog shows a form. It stays open, with the error, if submit throws. tools go beside its buttons.
export function dialog(title, body, action, submit, ...tools) {
  const error = h('p.notice.bad', {hidden: true, role: 'alert'});
  const button = action && h('button.primary', {type: 'submit'}, action);
  const say = text => {
    error.textContent = text;
    error.hidden = false;
    error.scrollIntoView({block: 'nearest'});
  };
  const form = h('form', {
    novalidate: true,
    onsubmit: async event => {
      event.preventDefault();
      button.disabled = true;
      try {
        refuseBlanks(form);
        await submit(Object.fromEntries(new FormData(form)));
        box.close();
      } catch (failure) {
        say(explain(failure));
        button.disabled = false;
      }
    },
  }, h('h2', title), body, error, h('.tools', tools, h('button', {type: 'button', onclick: () => box.close()}, action ? 'Cancel' : 'Close'), button));
  const contents = () => JSON.stringify([...form.querySelectorAll('input, select, textarea')].map(control => control.value));
  const opened = contents();
  const keep = event => {
    if (contents() === opened) return;
    event.preventDefault();
    say('Your changes are not saved. Cancel discards them.');
  };
  // A browser lets a page refuse only the first of two cancel events, so the key is caught too.
  const onEscape = event => { if (event.key === 'Escape' && box.matches('dialog:last-of-type')) keep(event); };
  const box = h('dialog', {'aria-label': title, oncancel: keep, onclose: () => { removeEventListener('keydown', onEscape); box.remove(); }}, form);
  addEventListener('keydown', onEscape);
  document.body.append(box);
  box.showModal();
}

function refuseBlanks(form) {
  const blank = [...form.querySelectorAll('[required]')].find(control => !control.closest('[hidden]') && !control.value.trim());
  if (!blank) return;
  blank.focus();
  throw new Refusal(`Fill in “${blank.ariaLabel ?? blank.labels[0].firstChild.textContent}”.`);
}

export const field = (label, control, hint) => h('label.field', h('span', label), control, hint && h('small', hint));
export const input = (name, value, props) => h('input', {name, value: value ?? '', autocomplete: 'off', ...props});
export const select = (name, value, choices, props) =>
  h('select', {name, ...props}, choices.map(([key, text]) => h('option', {value: key, selected: key === value}, text)));
export const list = text => text.split(',').map(item => item.trim()).filter(Boolean);
