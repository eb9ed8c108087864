// Tables whose numbers lead to their sentences.

import { button, fill, h } from "dom.js";
import * as format from "format.js";

export const evidenceLink = (text, href, label) => (href ? h("a.number", { href, title: label ?? "Show the sentences" }, text) : h("span.number", text));

/** `columns` maps each header to a function of the row. The first `texts` of them are aligned left. */
export function table(rows, columns, { texts = 1, first = 100, isThin = () => false } = {}) {
  const kind = (n) => ({ class: n < texts ? null : "numeric" });
  const line = (row) => h(isThin(row) ? "tr.thin" : "tr", Object.values(columns).map((value, n) => h("td", kind(n), value(row))));
  const head = h("thead", h("tr", Object.keys(columns).map((name, n) => h("th", { scope: "col", ...kind(n) }, name))));
  const body = h("tbody");
  return [h("div.scrolls", h("table", head, body)), growing(body, rows, line, first)];
}

/** Fills `list` with the first rows, and gives the button for more. */
function growing(list, rows, line, first) {
  const more = button("Show more", () => {
    const added = rows.slice(list.children.length, list.children.length + 500).map(line);
    list.append(...added);
    more.hidden = list.children.length === rows.length;
    added[0].querySelector("a")?.focus({ preventScroll: true });
  }, { class: "more", hidden: rows.length <= first });
  fill(list, rows.slice(0, first).map(line));
  return more;
}

/** Items with a bar each. An item has a `label` and a `value`, and may have `open`, `evidence`, `shown` and `detail`. */
export function ranking(items, { colour, first = 10 } = {}) {
  if (!items.length) return h("p.quiet", "There are none among the chosen speeches.");
  const most = Math.max(...items.map((each) => each.value));
  const line = ({ label, value, open, evidence, shown = format.count(value), detail }) =>
    h("li", { style: `--share: ${(100 * value) / (most || 1)}%` },
      h("span.label", open ? h("a", { href: open }, label) : label, detail && [" ", h("span.quiet", detail)]),
      evidenceLink(shown, evidence, `Show the sentences: ${label}`),
    );
  const list = h("ol.ranking", { style: colour && `--colour: ${colour}` });
  return [list, growing(list, items, line, first)];
}
