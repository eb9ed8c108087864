// Pools, which count several values of a dimension as one cell. The URL has `pool.DIMENSION=LABEL=VALUE` for each value.

import { getAll, go, groupPairs } from "address.js";
import { about, isReport } from "data/source.js";
import { button, byId, h, popup } from "dom.js";
import * as format from "format.js";

const VALUE_LISTS = { group: "groups", country: "countries", party: "parties", policy_area: "policy_areas" };

const selectPooledDimensions = (across) => (isReport ? [] : across.split(",").filter((name) => name in VALUE_LISTS));

/** Return the argument `pools` for the comma-separated dimensions `across`. */
export const getPools = (across) => groupPairs(selectPooledDimensions(across).flatMap((name) => getAll(`pool.${name}`))) || undefined;

function showPoolForm(dimension) {
  const parameter = `pool.${dimension}`;
  const buildField = ([value], index) => {
    const label = getAll(parameter).find((pair) => pair.slice(pair.indexOf("=") + 1) === value)?.split("=")[0];
    const input = h("input", { name: value, value: label, pattern: "[^=;]*", title: "A name without = or ;", autofocus: index === 0 });
    return h("label.field", h("span", format.cell(dimension, value)), input);
  };
  const onsubmit = (event) => {
    event.preventDefault();
    const entries = [...new FormData(event.target)].filter(([, label]) => label.trim());
    byId("popup").close();
    go({ [parameter]: entries.map(([value, label]) => `${label.trim()}=${value}`) });
  };
  popup(`Pools by ${format.dimension(dimension).toLowerCase()}`,
    h("form.pools", { onsubmit },
      h("p.note", "Give the same name to those that should count as one. Leave the others empty."),
      about.values[VALUE_LISTS[dimension]].map(buildField),
      h("button.primary", "Apply"),
    ),
  );
}

export const buildPoolButtons = (across) =>
  selectPooledDimensions(across).map((name) => button(`Pool ${VALUE_LISTS[name].replace("_", " ")}…`, () => showPoolForm(name), { class: "plain", "data-key": `pool.${name}` }));
