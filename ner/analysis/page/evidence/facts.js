// Who gave a speech, and where it can be looked up.

import { h } from "dom.js";
import * as format from "format.js";

export function byline(speech) {
  const role = !["member", "unknown", null].includes(speech.speaker_role) && format.cell("role", speech.speaker_role);
  const affiliation = [speech.political_group, speech.country && format.cell("country", speech.country), role].filter(Boolean).join(", ");
  const place = [format.period(speech.date), speech.seconds != null && `at ${format.clock(speech.seconds)} in the recording`, speech.agenda_title];
  return [h("b", speech.speaker_name ?? "Unknown speaker"), affiliation && ` (${affiliation})`, ` · ${place.filter(Boolean).join(" · ")}`];
}

export function sourceOf({ source, uri, path, term, date, speech_id }) {
  const isParliaments = ["verbatim-report", "open-data"].includes(source) && term && date;
  const sitting = isParliaments && `https://www.europarl.europa.eu/doceo/document/CRE-${term}-${date}_EN.html`;
  const address = sitting || (/^https?:\/\//i.test(uri) && uri);
  const name = format.cell("source", source);
  return h("span.source", "Source: ", address ? h("a", { href: address, target: "_blank", rel: "noreferrer" }, name) : name, `, ${path ?? speech_id}`);
}
