// The panel that opens over a view, with the sentences behind a number or with one speech.

import { evidence, evidenceKey, get, href, viewHref } from "address.js";
import { byId, fill, h } from "dom.js";
import { revealTurnedPage, sentenceList } from "evidence/sentences.js";
import { wholeSpeech } from "evidence/speech.js";
import { failure } from "parts/card.js";

const panel = byId("evidence");
const close = () => (location.hash = viewHref());
// Where each list was left, so that coming back from a speech finds the same sentence.
const left = new Map();
let shown;

panel.addEventListener("cancel", (event) => {
  event.preventDefault();
  close();
});
panel.addEventListener("click", (event) => event.target === panel && close());

export async function showPanel() {
  const [address, narrowing, speech] = [location.hash, evidence(), get("speech")];
  if (shown) left.set(shown, { top: panel.scrollTop, key: document.activeElement.dataset.key });
  shown = null;
  if (!narrowing && !speech) return panel.close();

  const bar = h("div.bar",
    speech && narrowing ? h("a", { href: href({ speech: null, at: null }), "data-key": "back" }, "← Back to the sentences") : h("span"),
    h("a.pill", { href: viewHref(), "data-key": "close" }, "Close"),
  );
  panel.setAttribute("aria-busy", true);
  if (!panel.open) {
    fill(panel, h("div.inside", bar, h("p.quiet", "Loading…")));
    panel.showModal();
  }
  const content = await (speech ? wholeSpeech(speech, get("at")) : sentenceList(narrowing, evidenceKey)).catch(failure);
  if (address !== location.hash) return;
  fill(panel, h("div.inside", bar, content));
  shown = address;
  const before = left.get(address);
  if (!panel.contains(document.activeElement)) (panel.querySelector(`[data-key="${CSS.escape(before?.key)}"]`) ?? panel.querySelector("a")).focus({ preventScroll: true });
  panel.scrollTop = before?.top ?? 0;
  if (speech) panel.querySelector("mark")?.scrollIntoView({ block: "center" });
  revealTurnedPage(panel);
  panel.setAttribute("aria-busy", false);
}
