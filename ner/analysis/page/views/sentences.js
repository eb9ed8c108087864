// All the sentences of a target.

import { get } from "address.js";
import { h } from "dom.js";
import { sentenceList } from "evidence/sentences.js";
import { chosenTarget, targetSwitch } from "views/one.js";

export async function sentences() {
  const own = ["page", "sort", "layout", "debate", "day", "stance"].filter((name) => get(name) != null).map((name) => [name, get(name)]);
  return [targetSwitch(), h("section.card", await sentenceList({ target: chosenTarget().id, ...Object.fromEntries(own) }, (name) => name))];
}
