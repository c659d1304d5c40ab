import {badge, card, empty, explain, h, morph} from './dom.js';
import {auditPage, proposalsPage, savedPage} from './govern.js';
import {lineagePage, planPage} from './lineage.js';
import {modelPage} from './model.js';
import {modelsPage} from './models.js';
import {runsPage} from './runs.js';
import {get, href, isAdmin, route, state} from './state.js';

// A live page is fetched again every few seconds, unless that would run a query on a model's rows.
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
    h('a', {id: `page-${name}`, href: href(name), 'aria-current': name === current && 'page'}, page.title, name === 'proposals' && s.pending > 0 && badge(String(s.pending), 'count')));
  return h('.bar', h('a.brand', {href: href('models')}, h('img', {src: 'logo.svg', alt: '', width: 26, height: 26}), 'Interlace', s.title && h('span', s.title)),
    h('nav', {'aria-label': 'Pages'}, links), h('.who', badge(s.env, 'good', 'Environment'), s.user, s.role && h('span.muted', s.role)));
}

// swap shows new content. The focus goes back to its element, by ID, if that has had to move.
function swap(id, next) {
  const box = document.getElementById(id), focused = box.contains(document.activeElement) && document.activeElement.id;
  if (box.firstChild) morph(box.firstChild, next);
  else box.append(next);
  if (focused) document.getElementById(focused)?.focus({preventScroll: true});
}

let latest = 0, timer;

async function draw(moved) {
  const mine = ++latest, {page: name, params} = route();
  const page = Object.hasOwn(pages, name) ? pages[name] : {draw: () => empty('There is no such page')};
  clearTimeout(timer);
  let content;
  try {
    state.session = await get('session');
    content = await page.draw(params);
  } catch (failure) {
    content = card(null, null, empty('This page could not be loaded', explain(failure)));
  }
  if (mine !== latest) return;
  if (state.session) swap('top', header(page.under ?? name));
  swap('page', h('.stack', {id: `showing-${name}`}, content));
  if (moved) document.querySelector('.node.focus')?.scrollIntoView({block: 'nearest', inline: 'center'});
  document.title = `${params.model ?? page.title ?? 'Console'} · Interlace`;
  if (page.live && params.tab !== 'rows') timer = setTimeout(poll, 3000);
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
addEventListener('changed', () => draw(false));
// The second click of a double click would repeat the first, or land on whichever button has taken its place.
addEventListener('click', event => {
  if (event.detail < 2 || !event.target.closest('button:not(.repeats)')) return;
  event.preventDefault();
  event.stopPropagation();
}, {capture: true});
draw(true);
