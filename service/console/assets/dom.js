// Elements are only ever built from nodes and strings, so no text can become markup.

function fill(el, props, children) {
  for (const [name, value] of Object.entries(props ?? {})) {
    if (name.startsWith('on')) el.addEventListener(name.slice(2), value);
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

export const badge = (text, tone = '', title) => h(`span.badge.${tone}`, {title}, text);
export const muted = (...text) => h('span.muted', text);
export const empty = (title, hint) => h('.empty', h('strong', title), hint && h('p', hint));
export const card = (title, tools, ...body) => h('section.card', (title || tools) && h('.card-head', title && h('h2', title), tools), body);
export const heading = (title, hint, ...tools) => h('.heading', h('div', h('h1', title), hint && h('p.muted', hint)), h('.tools', tools));
export const stat = (label, value, note) => h('.card.stat', h('span.label', label), h('strong', value), muted(note));

export function table(headings, rows) {
  return h('.scroll', h('table', h('thead', h('tr', headings.map(name => h('th', {scope: 'col'}, name)))),
    h('tbody', rows.map(cells => h('tr', cells.map(cell => h('td', cell)))))));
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

// dialog shows a form. It stays open, with the error, if submit throws.
export function dialog(title, body, action, submit) {
  const error = h('p.notice.bad', {hidden: true, role: 'alert'});
  const button = action && h('button.primary', {type: 'submit'}, action);
  const form = h('form', {
    onsubmit: async event => {
      event.preventDefault();
      button.disabled = true;
      try {
        await submit(Object.fromEntries(new FormData(form)));
        box.close();
      } catch (failure) {
        error.textContent = failure.message;
        error.hidden = button.disabled = false;
      }
    },
  }, h('h2', title), body, error, h('.tools', h('button', {type: 'button', onclick: () => box.close()}, action ? 'Cancel' : 'Close'), button));
  const box = h('dialog', {'aria-label': title, onclose: () => box.remove()}, form);
  document.body.append(box);
  box.showModal();
}

export const field = (label, control, hint) => h('label.field', h('span', label), control, hint && h('small', hint));
export const input = (name, value, props) => h('input', {name, value: value ?? '', autocomplete: 'off', ...props});
export const select = (name, value, choices, props) =>
  h('select', {name, ...props}, choices.map(([key, text]) => h('option', {value: key, selected: key === value}, text)));
export const list = text => text.split(',').map(item => item.trim()).filter(Boolean);
