// All that the page shows follows from its address, so a reload, a bookmark and the Back button all work.

export const FILTERS = ["since", "until", "groups", "countries", "roles", "languages", "debates", "delivered", "texts", "sources", "spoken_by", "genders", "committees", "policy_areas", "procedures", "attributes"];
// A change to one of these selects other sentences, which invalidates the page number and the open debate.
const SELECTION_PARAMETERS = [...FILTERS, "target", "one", "related"];
// The parameters of the panel with the evidence start so.
const EVIDENCE = "see.";

const current = () => new URLSearchParams(location.hash.slice(1));

export const get = (name) => current().get(name);
export const getAll = (name) => current().getAll(name);

/** The address with these changes. A list gives a parameter several values, and null removes it. */
export function href(changes, parameters = current()) {
  if (SELECTION_PARAMETERS.some((name) => name in changes)) for (const name of ["page", "debate", "day"]) parameters.delete(name);
  for (const [name, value] of Object.entries(changes)) {
    parameters.delete(name);
    for (const each of [value ?? []].flat()) parameters.append(name, each);
  }
  return `#${parameters.toString().replaceAll("%3A", ":")}`;
}

export function go(changes) {
  location.hash = href(changes);
}

/** The address of the view alone, without the evidence and the speech that may be open. */
export function viewHref(changes = {}) {
  const kept = [...current()].filter(([name]) => !name.startsWith(EVIDENCE) && name !== "speech" && name !== "at");
  return href(changes, new URLSearchParams(kept));
}

export const evidenceKey = (name) => EVIDENCE + name;

/** The address of the sentences behind a number. */
export function evidenceHref(narrowing) {
  const entries = Object.entries({ page: 0, ...narrowing }).map(([name, value]) => [evidenceKey(name), value]);
  return viewHref(Object.fromEntries(entries));
}

export function evidence() {
  const own = [...current()].filter(([name]) => name.startsWith(EVIDENCE));
  return own.length ? Object.fromEntries(own.map(([name, value]) => [name.slice(EVIDENCE.length), value])) : null;
}

/** The choices that hold in every view, as the SQL functions take them. */
export function filters() {
  const chosen = FILTERS.filter(get);
  return { ...Object.fromEntries(chosen.map((name) => [name, getAll(name)])), related: get("related") };
}

/** Return `pairs` such as "a=x" and "a=y" as "a = x, y", which is the syntax of `attributes` and `pools`. */
export function groupPairs(pairs) {
  const pairsByName = Map.groupBy(pairs, (pair) => pair.split("=")[0]);
  return [...pairsByName].map(([name, group]) => `${name} = ${group.map((pair) => pair.slice(name.length + 1)).join(", ")}`).join("; ");
}
