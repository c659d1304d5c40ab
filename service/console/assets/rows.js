import {empty, explain, h, muted, table} from './dom.js';
import {plural} from './format.js';

// rowsView shows the reply that a query will give, or why there is none.
export async function rowsView(query) {
  let reply;
  try {
    reply = await query;
  } catch (failure) {
    return h('p.notice.bad', {role: 'alert'}, explain(failure));
  }
  const {columns, rows, more} = reply;
  return h('.rows', table(columns, rows.map(row => row.map(value => value ?? h('em.muted', 'NULL')))),
    rows.length ? h('.pager', muted(more ? `The first ${plural(rows.length, 'row')}` : plural(rows.length, 'row'))) : empty('No rows'));
}
