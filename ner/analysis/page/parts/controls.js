// Controls that set one parameter of the address.

import { get, go } from "address.js";
import { about, isReport } from "data/source.js";
import { h } from "dom.js";
import { DIMENSIONS } from "format.js";

/** The address's choice among the keys of `options`, or else the default. */
export const choice = (name, options, standard = Object.keys(options)[0]) => (Object.hasOwn(options, get(name)) ? get(name) : standard);

/** `options` is an object or a list of pairs. `reset` names the parameters that a new choice makes void. */
export function select(label, name, options, chosen = choice(name, options), reset = {}) {
  const pairs = Array.isArray(options) ? options : Object.entries(options);
  const onchange = ({ target }) => go({ [name]: target.value || null, ...reset });
  return h("label.field", h("span", label),
    h("select", { onchange, "data-key": name, "aria-label": label }, pairs.map(([value, text]) => h("option", { value, selected: value === chosen }, text))),
  );
}

export function checkbox(label, name) {
  return h("label.check", h("input", { type: "checkbox", checked: !get(name), "data-key": name, onchange: ({ target }) => go({ [name]: target.checked ? null : 1 }) }), label);
}

/** Those of the dimensions that this warehouse tells anything about, and the columns of its user's own tables. */
export function dimensions(inReport) {
  const values = {
    country: about.values.countries, party: about.values.parties, group: about.values.groups, gender: about.values.genders,
    committee: about.values.committees, policy_area: about.values.policy_areas, procedure: about.values.procedures,
  };
  const known = Object.entries(DIMENSIONS).filter(([name]) => values[name]?.length !== 0);
  if (isReport) return Object.fromEntries(known.filter(([name]) => inReport.includes(name)));
  return Object.fromEntries([...known, ...(about.headers ?? []).filter((name) => !(name in DIMENSIONS)).map((name) => [name, name])]);
}
