// The entities that one group, speaker or period names more than the rest.

import { evidenceHref, filters, get, getAll } from "address.js";
import { bars } from "charts/rows.js";
import { ask, isReport } from "data/source.js";
import { h } from "dom.js";
import { FILTERED } from "filters.js";
import * as format from "format.js";
import { NO_SPEECHES, card, notice } from "parts/card.js";
import { choice, dimensions, select } from "parts/controls.js";
import { buildPoolButtons, getPools } from "parts/pools.js";
import { buildMoreLink, getQueryLimit, getRowLimit } from "parts/ranking_card.js";
import { evidenceLink, table } from "parts/tables.js";
import { withTarget } from "targets.js";

const SHOWN = 25;
const NOTE = `The order is by log-likelihood. It takes each mention as independent, which it is not, so see whether many speakers and days
  stand behind a name. A name in grey, or with a hollow bar, rests on fewer than 3 days or 5 mentions.`;

export async function distinctive() {
  const bys = { ...dimensions(["group", "country"]), ...(isReport ? { year: "Year" } : format.PERIODS) };
  const across = choice("by", bys, get("spoken_by") ? "speaker" : undefined);
  // A filter on one group would leave no others to compare it with, so it chooses the group instead.
  const pools = getPools(across);
  const own = Object.keys(FILTERED).find((name) => !isReport && !pools && FILTERED[name] === across && getAll(name).length === 1);
  const lifted = own ? { [own]: "" } : {};
  const question = { ...filters(), ...lifted, across, pools };

  const coverage = await ask("coverage", { ...question, per: "all" });
  const cells = coverage.rows.filter((row) => row.words);
  const options = cells.map((row) => [row.cell, format.cell(across, row.cell)]);
  const largest = cells.toSorted((a, b) => b.words - a.words)[0]?.cell;
  const focus = [own && get(own), get("focus"), largest].find((each) => cells.some((row) => row.cell === each));
  const kinds = { "": "All", ...format.KINDS };
  const controls = [select("Compare by", "by", bys, across, { focus: null }), select(format.dimension(across), "focus", options, focus, own && { [own]: null }), select("Kind of name", "kind", kinds), buildPoolButtons(across)];
  if (cells.length < 2) return card({ title: "What is distinctive", controls }, notice(coverage.missingValues ?? (cells.length ? "The chosen speeches leave nothing to compare with." : NO_SPEECHES)));

  const kind = choice("kind", kinds);
  const allKinds = await ask("distinctive", { ...question, focus, limit: getQueryLimit() });
  const result = kind ? allKinds.filterRows("kind", [kind]) : allKinds;
  // The report has only SHOWN rows of each kind, so it cannot extend a ranking of all kinds.
  const limit = isReport ? SHOWN : getRowLimit("distinctive", SHOWN);
  const answer = result.limitRows(limit);
  const { rows } = answer;
  const link = (text, row, place) => evidenceLink(text, evidenceHref({ target: row.entity_key, across, pools, [place]: focus, ...lifted }));
  const columns = {
    Name: (row) => h("a", { href: withTarget(row.entity_key) }, row.entity),
    Mentions: (row) => link(format.count(row.mentions), row, "cell"),
    "Times as often": (row) => (row.other_mentions ? format.rate(row.rate / row.other_rate) : "only here"),
    "Log-likelihood": (row) => h("span.meter", { style: `--share: ${(100 * row.log_likelihood) / rows[0].log_likelihood}%` }, format.count(row.log_likelihood)),
    Rate: (row) => link(format.rate(row.rate), row, "cell"),
    "Rate in the rest": (row) => link(format.rate(row.other_rate), row, "outside"),
    Speakers: (row) => format.count(row.speakers),
    Days: (row) => format.count(row.days),
  };
  const figure = bars(rows.map((row) => ({ label: row.entity, value: row.log_likelihood, isThin: row.is_thin })));
  const heading = { title: `What sets ${format.cell(across, focus)} apart`, subtitle: `${kind ? kinds[kind] : "Names"} said more often than in the rest, by log-likelihood` };
  return card({ ...heading, controls, answer, figure, note: `Rates are per 10,000 words. ${NOTE}` },
    rows.length ? table(rows, columns, { first: limit, isThin: (row) => row.is_thin }) : notice("No such name is said more often here."),
    !isReport && buildMoreLink("distinctive", result, limit),
  );
}
