// The entities and words that are being studied. Each keeps one colour in all views.

import { get, getAll, go, viewHref } from "address.js";
import { about, ask, isReport } from "data/source.js";
import { h } from "dom.js";
import * as format from "format.js";

export const WORD = "word:";
// `word@en:peace` is counted only in English speeches, unless the language filter is set.
const WORD_TARGET_PATTERN = /^word(?:@([a-z]{2,3}))?:(.*)/s;
// They can be told apart with any common kind of colour blindness.
export const COLOURS = ["#1f5fa8", "#d1600a", "#00876c", "#b3478f", "#6b5bd2", "#8a6d00", "#3a9fd4", "#555555"];
const described = new Map();

/** Looks up the names of targets, which an address gives only by their keys. */
export async function describe(ids) {
  const target = ids.filter((id) => id && !WORD_TARGET_PATTERN.test(id) && !described.has(id));
  if (target.length) for (const each of await ask("targets", { target })) described.set(each.entity_key, each);
}

export function target(id, place = getAll("target").indexOf(id)) {
  const [isWord, wordLanguage, pattern] = WORD_TARGET_PATTERN.exec(id) ?? [];
  const language = get("languages") ? null : wordLanguage;
  const entity = described.get(id);
  const isSet = /^(in|subtype):/.test(id) || !entity?.entity;
  return {
    id,
    isWord: Boolean(isWord),
    pattern,
    language,
    isValid: Boolean(isWord || entity),
    isSet,
    canHaveAdjective: !isWord && entity?.type !== "PER",
    name: isWord ? `“${pattern}”${language ? ` in ${format.cell("language", language)}` : ""}` : isSet ? format.formatSetName(id) : entity.entity,
    unit: isWord ? "use" : "mention",
    entity,
    colour: COLOURS[Math.max(place, 0) % COLOURS.length],
  };
}

export const isUnlinked = (id) => id.startsWith("name:");
const listAllTargets = () => [...new Set(getAll("target"))].map(target);
export const targets = () => listAllTargets().filter((each) => each.isValid);

/** Return a message for each target in the URL that was merged into another entity, or that does not exist. */
export function listTargetWarnings() {
  return listAllTargets().flatMap(({ id, name, isValid, entity }) => {
    const requestedName = `“${id.replace(/^name:/, "")}”`;
    if (!isValid) return `This ${isReport ? "report" : "warehouse"} has no name ${requestedName}, so it is left out. Search for it above.`;
    return entity?.is_former_id ? `${requestedName} has been merged or renamed. It now counts as ${name}, which is shown here.` : [];
  });
}

/** The address with one more target, in a view that shows targets. */
export function withTarget(id, changes = {}) {
  const view = ["when", "who", "words", "together", "sentences"].includes(get("view")) ? get("view") : "when";
  return viewHref({ target: [...new Set([...getAll("target"), id])], view, one: id, ...changes });
}

export const isMultilingual = () => about.values.languages[0]?.[1] < 0.9 * about.words;

/** A word of one language is counted among that language's words. Else a group would seem to avoid it by speaking another. */
export async function addWord(word) {
  let id = WORD + word;
  if (isMultilingual()) {
    const { rows } = await ask("rates", { target: id, per: "all", across: "language" }).catch(() => ({ rows: [] }));
    const uses = rows.reduce((sum, row) => sum + row.mentions, 0);
    const main = rows.find((row) => row.mentions > 0.9 * uses);
    if (main) id = `word@${main.cell}:${word}`;
  }
  location.hash = withTarget(id);
}

/** The address without a target. */
const without = (id) => viewHref({ target: getAll("target").filter((each) => each !== id) });

export function chips() {
  const all = listAllTargets();
  const chip = ({ id, name, colour, entity, isWord, isSet, isValid }) =>
    h("li.chip", { style: `--colour: ${colour}` },
      h("b", name),
      h("span.quiet", isWord ? "words" : !isValid ? "unknown" : isSet ? "set" : format.type(entity)),
      h("a.remove", { href: without(id), "aria-label": `Remove ${name}` }, "×"),
    );
  const related = h("label.check",
    h("input", { type: "checkbox", checked: get("related") !== "0", "data-key": "related", onchange: (event) => go({ related: event.target.checked ? null : "0" }) }),
    "Count adjectives too, as “Russian” for Russia",
  );
  const hasCountry = get("related") === "0" || all.some((each) => each.canHaveAdjective);
  return [all.length > 0 && h("ul", { "aria-label": "Chosen names and words" }, all.map(chip)), hasCountry && !isReport && related];
}
