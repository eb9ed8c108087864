// What the search offers for typed text: entities, sets, speakers, and the words themselves.

import { getAll, viewHref } from "address.js";
import { ask, isReport } from "data/source.js";
import * as format from "format.js";
import { matcher } from "search/matching.js";
import { addWord, isUnlinked, withTarget } from "targets.js";

const MOST_SPEAKERS = 2;
const MIN_UNLINKED_MENTIONS = 5;

const entry = ([id, label, type, subtype, count, aliases], translations = {}) => (
  { id, label, count, type, kind: format.type({ type, subtype }), names: [label, ...aliases, ...(translations[id] ?? [])], exactNames: isUnlinked(id) ? [] : [label, ...aliases] }
);

async function load() {
  const [{ entities, sets, speakers, titles }, translations] = await Promise.all([ask("names"), ask("translations")]);
  const setEntries = sets.map(([id, count, members]) => ({ id, label: format.formatSetName(id), count, kind: `set of ${members.join(", ")}`, names: [id], exactNames: [id] }));
  const { in: places = [], subtype: subtypes = [], other: otherSets = [] } = Object.groupBy(setEntries, ({ id }) => /^(in|subtype):/.exec(id)?.[1] ?? "other");
  const buildSubtypeEntry = (set) => {
    const subtype = set.id.slice("subtype:".length);
    const plural = format.pluralizeSubtype(subtype);
    return { ...set, subtype, plural, names: [plural, subtype], exactNames: [plural] };
  };
  return {
    titles,
    placeSets: new Map(places.map((set) => [set.id, set])),
    findSubtypes: matcher(subtypes.map(buildSubtypeEntry), []),
    findNames: matcher([...entities.map((each) => entry(each, translations)), ...otherSets], titles),
    findSpeakers: matcher(speakers.map(([label, group, count]) => ({ label, group, count, names: [label] })), titles),
  };
}

/** The page holds only the most named entities, so the server's candidates compete with the best of those. */
export async function findAmongAll(text) {
  const { findNames, titles } = await prepare();
  const common = findNames(text);
  if (isReport || text.length < 2) return common;
  const rare = (await ask("rare_names", { text })).filter(([id]) => !common.some((each) => each.id === id));
  return matcher([...common, ...rare.map((each) => entry(each))], titles)(text);
}

let loading;
export const prepare = () => (loading ??= load().catch((error) => {
  loading = null;
  throw error;
}));

/** "climate change" is a topic: neither the panel with those words in its name, nor the few uses that were tagged as a name. */
function isTopic(text, best) {
  if (!best || best.isExact) return false;
  const isRareName = isUnlinked(best.id) && best.count < MIN_UNLINKED_MENTIONS;
  if (isRareName && /^\p{L}+$/u.test(text) && !(best.type === "PER" && best.isPart)) return true;
  if (text !== text.toLowerCase() || best.type === "PER") return false;
  return best.isPart || best.isLoose || isUnlinked(best.id);
}

const unquoted = (text) => text.replace(/^["“]|["”]$/g, "");

/** Each has a label, a kind, perhaps an amount, and `choose`, which takes all that has been typed by then. */
export async function options(text) {
  const asWords = isReport ? [] : [{ label: `“${unquoted(text)}”`, kind: "count these words", choose: (typed) => addWord(unquoted(typed)) }];
  if (!isReport && /^["“]|[*?|]/.test(text)) return asWords;

  const { findSpeakers, findSubtypes, placeSets } = await prepare();
  const buildTargetOption = (each) => ({ ...each, amount: format.plural(each.count, "mention"), choose: () => (location.hash = withTarget(each.id)) });
  const names = (await findAmongAll(text)).map(buildTargetOption);
  const placeSet = placeSets.get(`in:${names[0]?.label.toLowerCase()}`);
  if (placeSet) names.splice(1, 0, buildTargetOption(placeSet));
  const [subtype] = findSubtypes(text).filter((each) => !each.isLoose);
  const subtypeOptions = subtype ? [
    { label: `The most named ${subtype.plural}`, kind: "list", choose: () => (location.hash = viewHref({ view: "overview", subtype: subtype.subtype })) },
    buildTargetOption(subtype),
  ] : [];
  const speakers = findSpeakers(text).filter((each) => !(each.isLoose && names.length)).slice(0, MOST_SPEAKERS).map((each) => ({
    label: `Only speeches by ${each.label}`,
    kind: each.group ?? "speaker",
    amount: format.plural(each.count, "speech", "speeches"),
    choose: () => (location.hash = viewHref({ spoken_by: [...new Set([...getAll("spoken_by"), each.label])] })),
  }));
  const matches = isTopic(text, names[0]) ? [...asWords, ...names] : [...names, ...asWords];
  return [...(subtype?.isExact ? [...subtypeOptions, ...matches] : [...matches, ...subtypeOptions]), ...speakers];
}
