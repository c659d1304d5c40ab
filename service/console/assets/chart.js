import {svg} from './dom.js';

// ceiling rounds up to a number whose half is also round.
export function ceiling(n) {
  const power = 10 ** Math.floor(Math.log10(Math.max(n, 1)));
  return Math.max(2, [1, 1.2, 1.6, 2, 3, 4, 6, 8, 10].map(step => Math.round(step * power)).find(top => top >= n && top % 2 === 0));
}

export function timeCeiling(ns) {
  const unit = [3600e9, 60e9, 1e9].find(size => ns >= size) ?? 1e6;
  return ceiling(ns / unit) * unit;
}

// bars draws stacked columns. Each is {label, title, parts: [[tone, value]]}.
export function bars(name, columns, {width = 600, height = 124, top = ceiling, format = String, line} = {}) {
  const left = 52, base = height - 20, room = base - 8;
  const most = top(Math.max(0, ...columns.map(c => c.parts.reduce((sum, [, value]) => sum + value, 0))));
  const step = (width - left) / Math.max(columns.length, 7), thick = Math.min(step * 0.66, 36);
  const y = value => base - value / most * room;
  const every = Math.ceil(76 / step);
  const grid = [0, most / 2, most].map(value => [
    svg('line', {class: 'grid', x1: left, x2: width, y1: y(value), y2: y(value)}),
    svg('text', {x: left - 8, y: y(value) + 4, 'text-anchor': 'end'}, value ? format(value) : '0'),
  ]);
  const drawn = columns.map((column, i) => {
    const middle = left + step * (i + 0.5);
    let floor = base;
    const parts = column.parts.filter(([, value]) => value > 0).map(([tone, value]) => {
      const size = Math.max(base - y(value), 2);
      return svg('rect', {class: tone, x: middle - thick / 2, y: floor -= size, width: thick, height: size, rx: 1.5});
    });
    const labelled = (columns.length - 1 - i) % every === 0;
    return svg('g', {}, svg('title', {}, column.title), parts,
      labelled && svg('text', {x: Math.min(middle, width - 20), y: height - 3, 'text-anchor': 'middle'}, column.label));
  });
  const mark = line > 0 && svg('line', {class: 'median', x1: left, x2: width, y1: y(line), y2: y(line)});
  return svg('svg', {class: 'chart', viewBox: `0 0 ${width} ${height}`, role: 'img', 'aria-label': name}, grid, drawn, mark);
}

export const dayLabel = time => new Date(time).toLocaleDateString('en', {month: 'short', day: 'numeric', timeZone: 'UTC'});
