// A card with the first rows of a result as bars. The row count is in the URL, so the downloads have the same rows.

import { get, href } from "address.js";
import { bars } from "charts/rows.js";
import { h } from "dom.js";
import { card } from "parts/card.js";
import { ranking } from "parts/tables.js";

const ROW_LIMIT_PREFIX = "rows.";
const MIN_EXPANDED_LIMIT = 50;
const MAX_LIMIT = 100_000;

export const getRowLimit = (key, initialLimit = 10) => Math.min(Math.max(Number.parseInt(get(ROW_LIMIT_PREFIX + key), 10) || 0, initialLimit), MAX_LIMIT);

/** Return the `limit` to request for the cards in the URL. The extra row tells whether there are more. */
export function getQueryLimit() {
  const names = [...new URLSearchParams(location.hash.slice(1)).keys()].filter((name) => name.startsWith(ROW_LIMIT_PREFIX));
  return Math.max(MIN_EXPANDED_LIMIT, ...names.map((name) => getRowLimit(name.slice(ROW_LIMIT_PREFIX.length)))) + 1;
}

export function buildMoreLink(key, result, limit) {
  const url = href({ [ROW_LIMIT_PREFIX + key]: Math.max(4 * limit, MIN_EXPANDED_LIMIT) });
  return result.rows.length > limit && h("p", h("a", { href: url, "data-key": ROW_LIMIT_PREFIX + key }, "Show more"));
}

/** `buildItem` maps a row of `result` to an item of `ranking`. The other options are those of `card`. */
export function buildRankingCard({ key, result, buildItem, colour, initialLimit, ...options }) {
  const limit = getRowLimit(key, initialLimit);
  const answer = result.limitRows(limit);
  const items = answer.rows.map(buildItem);
  return card({ ...options, answer, figure: bars(items, colour) }, ranking(items, { colour, first: limit }), buildMoreLink(key, result, limit));
}
