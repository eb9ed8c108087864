// What the warehouse holds and what it lacks.

import { evidenceHref, filters, get } from "address.js";
import { bars } from "charts/rows.js";
import { about, ask, isReport } from "data/source.js";
import { h } from "dom.js";
import * as format from "format.js";
import { NO_SPEECHES, card, notice } from "parts/card.js";
import { buildRankingCard } from "parts/ranking_card.js";
import { evidenceLink, table } from "parts/tables.js";

// The summer recess is shorter.
const LONGEST_RECESS_DAYS = 75;
const speechesHref = (narrowing) => !isReport && evidenceHref(narrowing);

function gaps(months) {
  // The span of the warehouse, within the date filters, bounds the first gap and the last.
  const [since, until] = isReport ? [] : [get("since"), get("until")];
  const start = since > about.first_day ? since : about.first_day;
  const end = until && until < about.last_day.slice(0, until.length) ? until + "-12-28".slice(until.length - 4) : about.last_day;
  const pairs = [...months, { first_day: end }].map((month, n) => [months[n - 1]?.last_day ?? start, month.first_day]);
  const long = pairs.filter(([last, next]) => Date.parse(next) - Date.parse(last) > LONGEST_RECESS_DAYS * 864e5);
  if (!long.length) return h("p", `No gap between two sitting days is longer than ${LONGEST_RECESS_DAYS} days.`);
  return [h("h3", format.plural(long.length, "long gap")), h("ul.gaps", long.map(([last, next]) => h("li", `Nothing between ${format.period(last)} and ${format.period(next)}`)))];
}

function calendar(result, yearRows) {
  const months = result.rows.filter((row) => row.days);
  const answer = result.filterRows("period", months.map((row) => row.period));
  if (!months.length) return notice(result.missingValues ?? "No chosen speech has a full date.");
  const most = Math.max(...months.map((row) => row.days));
  const square = (row) => {
    if (!row) return h("td.empty", { "aria-label": "none" });
    const label = `${format.period(row.period)}: ${format.plural(row.days, "day")}, ${format.plural(row.speeches, "speech", "speeches")}`;
    return h("td", { style: `--depth: ${10 + (40 * row.days) / most}%` }, evidenceLink(row.days, speechesHref({ per: "month", period: row.period }), label));
  };
  const monthsByYear = Map.groupBy(months, (row) => +row.period.slice(0, 4));
  const lines = yearRows.map(({ year }) => {
    const own = monthsByYear.get(year);
    const cells = own ? format.MONTHS.map((_, n) => square(own.find((row) => +row.period.slice(5) === n + 1))) : h("td.missing", { colspan: 12 }, `Nothing in ${year}`);
    return h("tr", h("th", { scope: "row" }, year), cells);
  });
  const head = h("tr", h("td"), format.MONTHS.map((name) => h("th", { scope: "col", "aria-label": name }, name[0], h("span.wide", name.slice(1)))));
  return card({ title: "Sitting days", subtitle: "Days with tagged speeches in each month", answer }, h("table.calendar", h("thead", head), h("tbody", lines)), gaps(months));
}

function years(answer) {
  const isThin = (row) => row.days < 10;
  const link = (name) => (row) => evidenceLink(format.count(row[name]), speechesHref({ across: "year", cell: row.year }), "Show the speeches");
  const columns = { Year: (row) => row.year, Days: link("days"), Speeches: link("speeches"), Words: link("words") };
  const hasUntagged = answer.rows.some((row) => row.excluded_words > 0.01 * row.words);
  if (hasUntagged) columns["Words left out"] = (row) => format.count(row.excluded_words);
  const note = hasUntagged && "Words are left out if they were not searched for names, or are not of the chosen kind of text.";
  const figure = bars(answer.rows.map((row) => ({ label: String(row.year), value: row.words, isThin: isThin(row) })));
  return card({ title: "Words by year", subtitle: answer.rows.some(isThin) && "A year in grey, or with a hollow bar, has fewer than 10 days", answer, figure, note }, table(answer.rows, columns, { isThin }));
}

function shares(across, rows, answer) {
  const all = rows.reduce((sum, row) => sum + row.words, 0);
  const buildItem = (row) => ({ label: format.cell(across, row.cell), value: row.words, detail: format.percent(row.words / (all || 1)), evidence: speechesHref({ across, cell: row.cell }) });
  return buildRankingCard({ key: across, title: `Words by ${format.dimension(across).toLowerCase()}`, result: answer.filterRows("dimension", [across]), buildItem });
}

export async function coverage() {
  const asked = [["coverage", { per: "month", across: "all" }], ["years"], ["shares"]];
  const [months, byYear, words] = await Promise.all(asked.map(([view, choices]) => ask(view, { ...filters(), ...choices })));
  if (!words.rows.length) return notice(NO_SPEECHES);
  const dimensions = [...Map.groupBy(words.rows, (row) => row.dimension)].sort((a, b) => b[1].length - a[1].length);
  const cards = dimensions.map(([across, rows]) => shares(across, rows, words));
  // A card with a line or two goes into a column with the others of its kind.
  const long = dimensions.filter(([, rows]) => rows.length > 3).length;
  return [h("div.grid.halves", calendar(months, byYear.rows), byYear.rows.length > 0 && years(byYear)), h("div.grid", cards.slice(0, long), h("div.stack", cards.slice(long)))];
}
