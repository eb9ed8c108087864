// The entities that are named beside a target.

import { evidenceHref, filters } from "address.js";
import { ask, isReport } from "data/source.js";
import { h } from "dom.js";
import * as format from "format.js";
import { notice } from "parts/card.js";
import { choice, select } from "parts/controls.js";
import { buildRankingCard, getQueryLimit } from "parts/ranking_card.js";
import { withTarget } from "targets.js";
import { chosenTarget, targetSwitch } from "views/one.js";

const SCOPES = { sentence: "Sentence", speech: "Speech" };
const ORDERS = { typical: "Most typical", frequent: "Most frequent" };

export async function together() {
  const { id, name, colour, unit } = chosenTarget();
  const [scope, order] = isReport ? ["sentence", "typical"] : [choice("scope", SCOPES), choice("order", ORDERS)];
  const answer = await ask("together", { ...filters(), target: id, scope, order, limit: getQueryLimit() });
  const buildItem = (row) => ({
    label: row.entity, value: row.mentions, open: withTarget(row.entity_key, { view: "when" }),
    evidence: !isReport && evidenceHref({ target: id, with: row.entity_key, scope }),
  });
  const subtitle = `${format.capital(unit)}s of ${name} in the same ${scope}${order === "typical" ? ", in the order of logDice" : ""}`;
  const cards = format.inKindOrder(Map.groupBy(answer.rows, (row) => row.kind)).map(([title, kind]) =>
    buildRankingCard({ key: kind, title: `${title} with ${name}`, subtitle, result: answer.filterRows("kind", [kind]), buildItem, colour, initialLimit: 8 }),
  );
  return [
    targetSwitch(),
    h("div.controls",
      !isReport && [select("In the same", "scope", SCOPES), select("Order", "order", ORDERS)],
      order === "typical" && h("span.note", "The order is by logDice, which discounts the names that are said everywhere."),
    ),
    cards.length ? h("div.grid", cards) : notice(`Nothing is named in the same ${scope} as ${name}.`),
  ];
}
