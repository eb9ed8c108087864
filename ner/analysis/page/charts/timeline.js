// Rates over time. With several cells, each has a panel, and all have one scale.

import { GRID, wrapped } from "charts/chart.js";
import { computeAxisRange, legend, marks, whiskers } from "charts/marks.js";
import * as format from "format.js";

const DAY = 864e5;
// A line is broken where the next period lies further off. Only a month's recess is bridged.
const LONGEST_STEP = { year: 400 * DAY, quarter: 100 * DAY, month: 70 * DAY, day: 0, term: 1 };

function position(per, period) {
  if (per === "term") return +period;
  const [year, part = "1", day = 1] = period.split("-");
  return Date.UTC(+year, part.startsWith("Q") ? 3 * (part[1] - 1) : part - 1, +day);
}

/** Return evenly spaced ticks for an axis of `width` pixels: the years if `points` span several, and else their periods. */
function buildTimeTicks(points, per, width) {
  const years = points.map((point) => +point.period.slice(0, 4));
  const [firstYear, lastYear] = [years[0], years.at(-1)];
  const span = points.at(-1).x - points[0].x;
  const isYearly = per !== "term" && span >= (width < 500 || per === "year" ? 730 : 1500) * DAY;
  const periods = isYearly ? Array.from({ length: lastYear - firstYear + 1 }, (_, index) => String(firstYear + index)) : points.map((point) => point.period);
  const minDistance = (span * (8 * format.period(periods[0]).length + 20)) / width;
  const ticks = [];
  for (const period of periods) {
    const x = position(per, period);
    if (x >= points[0].x - span / 40 && (!ticks.length || x - ticks.at(-1).x > minDistance)) ticks.push({ x, period });
  }
  return { tickvals: ticks.map(({ x }) => x), ticktext: ticks.map(({ period }) => format.period(period)) };
}

function stretches(points, per) {
  const all = [];
  points.forEach((point, n) => {
    if (!n || point.x - points[n - 1].x > LONGEST_STEP[per]) all.push([]);
    all.at(-1).push(point);
  });
  return all;
}

function traces(target, points, { per, measure, hasIntervals, size }) {
  const through = (parts, value) => ({ x: parts.flatMap((part) => [...part.map((each) => each.x), null]), y: parts.flatMap((part) => [...part.map(value), null]) });
  const bounded = hasIntervals ? stretches(points.filter((each) => each.high != null), per) : [];
  const outlines = bounded.map((part) => [...part.map(({ x, high }) => ({ x, y: high })), ...part.toReversed().map(({ x, low }) => ({ x, y: low }))]);
  const alone = bounded.filter((part) => part.length === 1).flat();
  const stems = points.map(({ x, [measure]: y }) => [{ x, [measure]: 0 }, { x, [measure]: y }]);
  return [
    { ...through(outlines, (each) => each.y), mode: "none", fill: "toself", fillcolor: `${target.colour}22` },
    { ...through([alone], (each) => each[measure]), mode: "markers", marker: { opacity: 0 }, error_y: whiskers(target, alone, measure, 1) },
    { ...through(per === "day" ? stems : stretches(points, per), (each) => each[measure]), mode: "lines", line: { color: target.colour, width: per === "day" ? 0.7 : 2 } },
    { ...marks(target, points, size, per !== "day"), x: points.map((each) => each.x), y: points.map((each) => each[measure]) },
  ].filter((trace) => trace.x.length > 1 || trace.points);
}

/** `panels` is a list of a title and its points. */
export function timeline(panels, { per, measure, hasIntervals, series }) {
  const placed = panels.map(([title, points]) => [title, points.filter((each) => each.size).map((each) => ({ ...each, x: position(per, each.period) }))]);
  const all = placed.flatMap(([, points]) => points);
  const { range, clipNote } = computeAxisRange(all, measure, hasIntervals);
  const xs = [...new Set(all.map((each) => each.x))].sort((a, b) => a - b);
  const padding = Math.max((xs.at(-1) - xs[0]) / 40, (LONGEST_STEP[per] || DAY) / 4);

  const figure = (width) => {
    const isSplit = Boolean(panels[0][0]);
    const columns = Math.max(1, Math.min(panels.length, 3, Math.floor(width / 290)));
    const rows = Math.ceil(panels.length / columns);
    const [rowHeight, gap] = isSplit ? [150, 76] : [width < 600 ? 260 : 340, 0];
    const inner = rows * rowHeight + (rows - 1) * gap;
    const titles = panels.map(([title]) => wrapped(title, Math.floor(width / columns / 9)).slice(0, 3));
    const key = legend(series, width, 34, isSplit ? 8 + 16 * Math.max(...titles.map((lines) => lines.length)) : 0);
    const layout = { height: inner + key.height + 44, margin: { l: 46, r: 26, t: key.height, b: 44 }, annotations: [key.annotation] };
    const size = Math.max(4, Math.min(9, width / columns / xs.length / 2));
    const ticks = buildTimeTicks(all.toSorted((a, b) => a.x - b.x), per, (width - 60) / columns - 20);

    const data = placed.flatMap(([title, points], n) => {
      const suffix = n ? n + 1 : "";
      const left = (n % columns) / columns;
      const top = 1 - (Math.floor(n / columns) * (rowHeight + gap)) / inner;
      const domain = [left, left + 1 / columns - (columns > 1 ? 0.03 : 0)];
      layout[`xaxis${suffix}`] = { ...ticks, type: "linear", zeroline: false, domain, anchor: `y${suffix}`, range: [xs[0] - padding, xs.at(-1) + padding], showgrid: false, ticks: "outside", tickangle: 0, fixedrange: true };
      layout[`yaxis${suffix}`] = { domain: [Math.max(0, top - rowHeight / inner), top], anchor: `x${suffix}`, range, gridcolor: GRID, showticklabels: !left, ticksuffix: " ", exponentformat: "none", nticks: isSplit ? 4 : 7, fixedrange: true };
      if (title) layout.annotations.push({ text: `<b>${titles[n].join("<br>")}</b>`, align: "left", showarrow: false, xref: "paper", yref: "paper", x: left, y: top, xanchor: "left", yanchor: "bottom" });
      const own = series.flatMap((target) => traces(target, points.filter((each) => each.target.id === target.id), { per, measure, hasIntervals, size }));
      return own.map((trace) => ({ ...trace, xaxis: `x${suffix}`, yaxis: `y${suffix}` }));
    });
    return { data, layout };
  };
  const hasBreak = per !== "day" && placed.some(([, points]) => stretches(points, per).length > 1);
  return Object.assign(figure, { hasBreak, clipNote });
}
