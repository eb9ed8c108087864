// A whole speech, with its names marked.

import { ask, buildServerUrl } from "data/source.js";
import { button, h, popup } from "dom.js";
import { showCorrectionForm } from "evidence/correction_form.js";
import { byline, sourceOf } from "evidence/facts.js";
import { buildEnglishVersion, buildTranslationAdvice } from "evidence/translation.js";
import * as format from "format.js";
import { isUnlinked, withTarget } from "targets.js";

const TYPES = ["PER", "LOC", "ORG", "MISC"];

function offer(mark, text, speech) {
  popup(mark.entity,
    h("p", `“${text}” is tagged as ${format.type(mark)}, and ${isUnlinked(mark.entity_key) ? "counted by its name" : `linked to ${mark.entity_key}`}.`),
    mark.seconds != null && h("p", `It is said at ${format.clock(mark.seconds)} in the recording.`),
    h("p.actions",
      h("a.pill", { href: withTarget(mark.entity_key, { view: "when" }) }, "Add it to the chart"),
      button("Wrong link?", () => showCorrectionForm(text, mark.entity, speech.speech_id)),
    ),
  );
}

/** Offsets count code points, as Array.from does. */
function markedText(speech, [start, end]) {
  const letters = Array.from(speech.text);
  const piece = (from, to) => {
    const [first, last] = [Math.max(from, start), Math.min(to, end)];
    const text = (a, b) => letters.slice(a, b).join("").split("\n").map((line, n) => [n > 0 && h("span.break", "\n"), line]);
    return first < last ? [text(from, first), h("mark", text(first, last)), text(last, to)] : text(from, to);
  };
  let done = 0;
  const parts = speech.marks.map((mark) => {
    const before = piece(done, mark.start_char);
    done = mark.end_char;
    const open = (event) => {
      if (event.key && !["Enter", " "].includes(event.key)) return;
      event.preventDefault();
      offer(mark, letters.slice(mark.start_char, mark.end_char).join(""), speech);
    };
    const attributes = { role: "button", tabindex: 0, title: mark.entity, "data-type": mark.type, onclick: open, onkeydown: open };
    return [before, h("span.name", attributes, piece(mark.start_char, mark.end_char))];
  });
  return [parts, piece(done, letters.length)];
}

export async function wholeSpeech(id, at) {
  const place = (at ?? "0-0").split("-").map(Number);
  const speech = await ask("speech", { speech: id, at: place[0] });
  const src = `${buildServerUrl("recording", { speech: id })}#t=${Math.max(0, speech.seconds - 2)}`;
  return h("article.speech",
    h("div.heading", h("h2", speech.agenda_title ?? "A speech"), h("p.byline", byline({ ...speech, agenda_title: null }))),
    h("p.quiet", sourceOf(speech), ` · ${format.cell("language", speech.language ?? "und")} · ${format.cell("text_kind", speech.text_kind)}`),
    speech.source === "recording" && h("audio", { controls: true, preload: "metadata", src, onerror: ({ target }) => target.remove() }),
    h("p.text", { lang: speech.language }, markedText(speech, place)),
    buildEnglishVersion(speech, "In English"),
    buildTranslationAdvice([speech]),
    h("p.key", TYPES.map((type) => h("span.name", { "data-type": type }, format.type({ type }))), h("span.quiet", "Click a name to chart or correct it.")),
  );
}
