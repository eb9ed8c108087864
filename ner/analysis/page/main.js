// Shows what the address asks for.

import { get, getAll, viewHref } from "address.js";
import { drawCharts, library, releaseCharts, warmUp } from "charts/chart.js";
import { about, isReport } from "data/source.js";
import { button, byId, fill, h } from "dom.js";
import { showCorrections } from "evidence/corrections.js";
import { showPanel } from "evidence/panel.js";
import { revealTurnedPage } from "evidence/sentences.js";
import { showFilters } from "filters.js";
import * as format from "format.js";
import { buildSourceLine } from "parts/caption.js";
import { failure, notice } from "parts/card.js";
import { searchBox } from "search/box.js";
import { prepare } from "search/options.js";
import { chips, describe, listTargetWarnings, targets } from "targets.js";
import { coverage } from "views/coverage.js";
import { distinctive } from "views/distinctive.js";
import { renderNaming } from "views/naming.js";
import { overview } from "views/overview.js";
import { sentences } from "views/sentences.js";
import { together } from "views/together.js";
import { when } from "views/when.js";
import { who } from "views/who.js";
import { words } from "views/words.js";

const VIEWS = {
  overview: { label: "Overview", show: overview },
  when: { label: "When", show: when, needsTarget: true, hasChart: true },
  who: { label: "Who", show: who, needsTarget: true, hasChart: true },
  words: { label: "In which words", show: words, needsTarget: true },
  together: { label: "With whom", show: together, needsTarget: true },
  sentences: { label: "Sentences", show: sentences, needsTarget: true },
  distinctive: { label: "Distinctive", show: distinctive },
  ...(!isReport && { naming: { label: "Who names whom", show: renderNaming } }),
  coverage: { label: "Coverage", show: coverage },
};
const PRODUCT = document.title;
const main = document.querySelector("main");
let shown;

function showFrame(view, offered) {
  const tab = ([name, { label }]) =>
    h("a", { href: viewHref({ view: name, page: null, debate: null, day: null, all: null }), "aria-current": VIEWS[name] === view && "page", "data-key": name }, label);
  fill(byId("views"), offered.map(tab));
  const currentTab = byId("views").querySelector("[aria-current]");
  byId("views").scrollLeft = currentTab.offsetLeft - (innerWidth - currentTab.offsetWidth) / 2;
  fill(byId("targets"), chips());
  fill(document.querySelector("footer"), h("p", buildSourceLine(), " A model found the names, and some are wrong."), button("Your corrections", showCorrections, { class: "plain" }));
  document.title = [view.needsTarget && targets().map((each) => each.name).join(", "), view.label, PRODUCT].filter(Boolean).join(" · ");
}

async function showView() {
  const address = viewHref();
  if (address === shown) return;
  shown = address;
  main.setAttribute("aria-busy", true);
  showFilters();
  const content = await describe(getAll("target")).then(() => {
    if (address !== shown) return null;
    const offered = Object.entries(VIEWS).filter(([, view]) => !view.needsTarget || targets().length);
    const [, view] = offered.find(([name]) => name === (get("view") ?? "when")) ?? offered[0];
    if (view.hasChart) library();
    showFrame(view, offered);
    return view.show();
  }).catch(failure);
  if (address !== shown) return;
  releaseCharts();
  fill(main, listTargetWarnings().map((text) => notice(text)), content);
  revealTurnedPage(main);
  await drawCharts();
  if (address === shown) main.setAttribute("aria-busy", false);
}

function show() {
  byId("popup").close();
  return Promise.all([showView(), showPanel()]);
}

const extent = about.first_day ? `, ${format.period(about.first_day)} to ${format.period(about.last_day)}` : "";
byId("extent").textContent = `${isReport ? "A report on " : ""}${format.plural(about.days, "sitting day")}${extent}`;
fill(byId("search"), searchBox());
byId("skip").addEventListener("click", () => (main.querySelector(".chart") ?? main).focus());
addEventListener("hashchange", show);
addEventListener("resize", drawCharts);
await show();
// While the reader looks at the first page.
await prepare();
if (!document.querySelector(".chart")) warmUp();
