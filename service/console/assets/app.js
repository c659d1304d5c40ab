import {badge, card, empty, h} from './dom.js';
import {auditPage, proposalsPage, savedPage} from './govern.js';
import {lineagePage, planPage} from './lineage.js';
import {modelPage} from './model.js';
import {modelsPage} from './models.js';
import {runsPage} from './runs.js';
import {get, href, isAdmin, route, state} from './state.js';

// A live page is fetched again every few seconds.
const pages = {
  models: {title: 'Models', draw: modelsPage, live: true},
  model: {under: 'models', draw: modelPage, live: true},
  runs: {title: 'Runs', draw: runsPage, live: true},
  lineage: {title: 'Lineage', draw: lineagePage},
  plan: {title: 'Plan', draw: planPage},
  saved: {title: 'Saved', draw: savedPage, shown: () => state.session.role},
  proposals: {title: 'Proposals', draw: proposalsPage, live: true, shown: () => state.session.role},
  audit: {title: 'Audit', draw: auditPage, shown: isAdmin},
};

function header(current) {
  const s = state.session;
  const links = Object.entries(pages).filter(([, page]) => page.title && (page.shown?.() ?? !page.shown)).map(([name, page]) =>
    h('a', {href: href(name), 'aria-current': name === current && 'page'}, page.title, name === 'proposals' && s.pending > 0 && badge(String(s.pending), 'count')));
  return h('.bar', h('a.brand', {href: href('models')}, h('img', {src: 'logo.svg', alt: '', width: 26, height: 26}), 'Interlace', s.title && h('span', s.title)),
    h('nav', {'aria-label': 'Pages'}, links), h('.who', badge(s.env, 'good', 'Environment'), s.user, s.role && h('span.muted', s.role)));
}

// swap replaces an element's content, keeping the focus and what is being typed.
function swap(id, next, force) {
  const box = document.getElementById(id), active = document.activeElement;
  if (!force && box.firstChild?.isEqualNode(next)) return;
  const {scrollLeft = 0, scrollTop = 0} = (!force && box.querySelector('.canvas')) || {};
  const focused = box.contains(active) && active.id;
  box.replaceChildren(next);
  box.querySelector('.canvas')?.scrollTo(scrollLeft, scrollTop);
  if (force) box.querySelector('.node.focus')?.scrollIntoView({block: 'nearest', inline: 'center'});
  const heir = focused && document.getElementById(focused);
  if (!heir) return;
  heir.focus({preventScroll: true});
  if (focused === 'search') {
    heir.value = active.value;
    heir.setSelectionRange(active.selectionStart, active.selectionEnd);
  }
}

let latest = 0, timer;

async function draw(force) {
  const mine = ++latest, {page: name, params} = route();
  const page = Object.hasOwn(pages, name) ? pages[name] : {draw: () => empty('There is no such page')};
  clearTimeout(timer);
  let content;
  try {
    state.session = await get('session');
    content = await page.draw(params);
  } catch (failure) {
    content = card(null, null, empty('This page could not be loaded', failure.message));
  }
  if (mine !== latest) return;
  if (state.session) swap('top', header(page.under ?? name));
  swap('page', h('.stack', {'data-page': name}, content), force);
  document.title = `${params.model ?? page.title ?? 'Console'} · Interlace`;
  if (page.live) timer = setTimeout(poll, 3000);
}

function poll() {
  if (document.hidden || !getSelection().isCollapsed) timer = setTimeout(poll, 1000);
  else draw(false);
}

addEventListener('hashchange', async event => {
  const pageOf = url => new URL(url).hash.split('?')[0];
  await draw(true);
  if (pageOf(event.oldURL) !== pageOf(event.newURL)) scrollTo(0, 0);
});
addEventListener('changed', () => draw(true));
draw(true);
