// A titled result, with the buttons that take it away.

import { h } from "dom.js";
import { takeaways } from "parts/takeaway.js";

export const NO_SPEECHES = "No speech matches these filters.";

/** `answer` is the Result that the content shows, and `figure` gives the chart for a width. */
export function card({ title, subtitle, controls, answer, figure, note }, ...content) {
  return h("section.card", { "aria-label": title },
    h("div.heading", h("h2", title), subtitle && h("p.quiet", subtitle)),
    controls && h("div.controls", controls),
    content,
    note && h("p.note", note),
    answer && takeaways({ title, subtitle, note, answer, figure }),
  );
}

export const notice = (...content) => h("p.notice", content);
export const failure = (error) => h("p.notice.error", { role: "alert" }, error.message);
