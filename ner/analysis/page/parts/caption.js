// The source line of a figure or table. It describes the parameters of the query, which may differ from the URL's.

import { about } from "data/source.js";
import { filterLabels } from "filters.js";
import * as format from "format.js";
import { target } from "targets.js";

const OTHER_PUBLISHERS = { parlamint: "ParlaMint", own: "the author's own files", recording: "recordings" };
const VIEWS_WITHOUT_ADJECTIVES = ["coverage", "years", "shares", "naming"];

function describeSources(selectedSources) {
  const sources = about.values.sources.map(([name]) => name).filter((name) => !selectedSources?.length || selectedSources.includes(name));
  const plenarySources = sources.filter((name) => !(name in OTHER_PUBLISHERS)).map((name) => format.cell("source", name));
  const plenary = plenarySources.length > 0 && `European Parliament, plenary debates (${plenarySources.join(", ")})`;
  return [plenary, ...sources.map((name) => OTHER_PUBLISHERS[name])].filter(Boolean).join(" and ") || "unknown";
}

function describeAdjectives(view, parameters) {
  const targets = [parameters.target ?? []].flat().map((id) => target(id));
  const isIrrelevant = targets.length > 0 && view !== "together" && !targets.some(({ canHaveAdjective }) => canHaveAdjective);
  if (!view || VIEWS_WITHOUT_ADJECTIVES.includes(view) || parameters.measure === "naming" || isIrrelevant) return null;
  return `Adjectives, peoples and governments ${parameters.related === "0" ? "do not count" : "count"} with their countries`;
}

export function buildSourceLine({ view, parameters = {} } = {}) {
  const extent = about.first_day ? ` (${format.period(about.first_day)} to ${format.period(about.last_day)})` : "";
  const sentences = [
    ...filterLabels(parameters),
    parameters.pools && `Pooled: ${parameters.pools}`,
    describeAdjectives(view, parameters),
    `Source: ${describeSources(parameters.sources)}`,
    `Analysed with Plenary, warehouse “${about.warehouse}”, run ${about.run}${extent}`,
  ];
  return `${sentences.filter(Boolean).join(". ")}.`;
}
