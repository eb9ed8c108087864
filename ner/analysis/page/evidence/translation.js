// The English version of a text in another language.

import { h } from "dom.js";
import * as format from "format.js";

const isForeign = ({ language }) => language && language !== "en";

/** Return the stored English version of `speech`, under a label that starts with `extent`. */
export function buildEnglishVersion({ english }, extent) {
  if (!english?.text) return null;
  const origin = `${english.is_machine_translation ? "machine translation, " : ""}${format.cell("source", english.source)}`;
  return h("div.english", h("span.quiet", `${extent} (${origin})`), h("p", { lang: "en" }, english.text));
}

export const buildLanguageTag = ({ language, text_kind: textKind }) => [
  isForeign({ language }) && h("span.tag", format.cell("language", language)),
  ["machine", "translated"].includes(textKind) && h("span.tag", format.cell("text_kind", textKind)),
];

/** Return advice on getting English versions, if any of `speeches` needs one and has none. */
export function buildTranslationAdvice(speeches) {
  if (!speeches.some((speech) => isForeign(speech) && !speech.english)) return null;
  return h("details.note", h("summary", "How to read the other languages in English"),
    h("p", "The warehouse has no English version of some of this text. Your browser can translate it: select the text, right-click and choose Translate."),
    h("p", "To store English versions, fetch the sittings since July 2021 with ", h("code", "plenary update --since 2021-07-06"),
      ", whose English text is then the one that is counted. For 1999 to 2024, give ", h("code", "plenary run"), " the corpus EUPDCorp, which has machine translations."),
  );
}
