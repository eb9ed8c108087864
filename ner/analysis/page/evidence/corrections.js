// Collects wrong links as lines for links.csv. The explorer itself never writes to the warehouse.

import { about } from "data/source.js";
import { button, copyButton, h, popup } from "dom.js";
import { csvField, downloadText } from "parts/takeaway.js";

const HEADER = "action,name,target,speech_id";
const STORE = `plenary corrections ${about.warehouse}`;

const stored = () => JSON.parse(localStorage.getItem(STORE)) ?? [];
const store = (rules) => localStorage.setItem(STORE, JSON.stringify(rules));

export function showCorrections() {
  const file = `${[HEADER, ...stored().map((rule) => [rule.action, rule.name, rule.target, rule.speech].map(csvField).join(","))].join("\n")}\n`;
  const forget = (rules) => () => {
    store(rules);
    showCorrections();
  };
  popup("Your corrections",
    h("pre", { tabindex: 0 }, file),
    h("p.note", "Save this as ", h("code", "links.csv"), " in the warehouse's folder, and run ", h("code", "plenary run --warehouse DIR"),
      ". If that file exists, add the lines under its columns. Until then the counts stay as they are, and only this browser has the list."),
    h("p.actions",
      button("Download links.csv", () => downloadText("links.csv", file), { autofocus: true }), copyButton("Copy", file),
      stored().length > 0 && [button("Remove the last line", forget(stored().slice(0, -1))), button("Remove all", forget([]))],
    ),
  );
}

export function addRule(rule) {
  // links.csv refuses two rules for one name and place.
  store([...stored().filter((each) => each.name.toLowerCase() !== rule.name.toLowerCase() || each.speech !== rule.speech), rule]);
  showCorrections();
}
