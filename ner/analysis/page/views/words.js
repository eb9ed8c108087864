// How a target is written, and the words around it.

import { evidenceHref, filters, getAll } from "address.js";
import { about, ask, isReport } from "data/source.js";
import { h } from "dom.js";
import * as format from "format.js";
import { choice, select } from "parts/controls.js";
import { buildRankingCard, getQueryLimit } from "parts/ranking_card.js";
import { chosenTarget, targetSwitch } from "views/one.js";

const TYPICAL = 20;
const MOST_DRAWN = 1000;

async function forms({ id, name, colour, unit }) {
  const answer = await ask("forms", { ...filters(), target: id, limit: getQueryLimit() });
  const buildItem = (row) => ({ label: row.form, value: row.mentions, evidence: evidenceHref({ target: id, form: row.form }) });
  const controls = h("span.note", "Look here for a form that means something else.");
  return buildRankingCard({ key: "forms", title: `How ${name} is written`, subtitle: `${format.capital(unit)}s in each form`, controls, result: answer, buildItem, colour, initialLimit: TYPICAL });
}

/** Words of different languages cannot be compared, so one language is shown at a time. */
async function nearby({ id, name, colour, unit, language }) {
  const filtered = language ? [language] : getAll("languages");
  const codes = filtered.length ? filtered : about.values.languages.map(([code]) => code);
  const options = Object.fromEntries(codes.map((code) => [code, format.cell("language", code)]));
  const languages = choice("read", options);
  const answer = await ask("nearby", { ...filters(), target: id, languages, limit: TYPICAL });
  const buildItem = (row) => ({
    label: row.word, value: row.percentage, shown: format.percent(row.mentions / row.of_mentions), evidence: evidenceHref({ target: id, near: row.word, languages }),
  });
  const drawn = answer.rows[0]?.of_mentions;
  const basis = `The shares are of ${format.plural(drawn, unit)}${drawn === MOST_DRAWN ? ", drawn at random" : ""}.`;
  const note = drawn && `These words stand within 80 characters more often than elsewhere in the same speeches. ${basis}`;
  const heading = { title: `Words typical around ${name}`, subtitle: `Percentage of ${unit}s in ${options[languages] ?? "any language"} with the word nearby` };
  const controls = codes.length > 1 && select("Speeches in", "read", options);
  return buildRankingCard({ key: "nearby", ...heading, controls, note, result: answer, buildItem, colour, initialLimit: TYPICAL });
}

export async function words() {
  const cards = (isReport ? [forms] : [nearby, forms]).map((each) => each(chosenTarget()));
  return [targetSwitch(), h("div.grid.halves", await Promise.all(cards))];
}
