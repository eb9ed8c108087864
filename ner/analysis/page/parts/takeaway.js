// A result as a figure, a table or a query, each with its source.

import { image } from "charts/chart.js";
import { about } from "data/source.js";
import { button, copyButton, download, h, popup, toast } from "dom.js";
import { buildSourceLine } from "parts/caption.js";

export const fileName = (title) => title.toLowerCase().replace(/[^\p{L}\p{N}]+/gu, "-").replace(/^-|-$/g, "").slice(0, 80);

export const csvField = (value) => (/[",\r\n]/.test(value) ? `"${String(value).replaceAll('"', '""')}"` : (value ?? ""));

export function downloadText(name, text) {
  download(name, URL.createObjectURL(new Blob([text], { type: "text/csv" })));
}

/** Browsers record a download's URL in the file's metadata. A blob's URL, unlike the server's, has no token. */
async function downloadFromServer(name, url) {
  try {
    const response = await fetch(url);
    if (!response.ok) throw new Error((await response.json()).error);
    downloadText(name, await response.blob());
  } catch (error) {
    toast(`The download failed: ${error.message}`);
  }
}

/** As in `plenary export`, text that a spreadsheet would run as a formula gets an apostrophe in front. */
function csv(rows, cited) {
  const inert = (value) => (typeof value === "string" && /^[=+\-@\t\r]/.test(value) ? `'${value}` : value);
  const lines = [[...Object.keys(rows[0] ?? {}), "cite_as"], ...rows.map((row) => [...Object.values(row), cited])];
  return `\ufeff${lines.map((line) => line.map((value) => csvField(inert(value))).join(",")).join("\n")}\n`;
}

function showSql(sql) {
  popup("The SQL of this view",
    h("pre", { tabindex: 0 }, sql),
    h("p.note", "Run it with ", h("code", `plenary sql --warehouse DIR --run ${about.run}`), ", or in Python with ", h("code", "ner.sql"), "."),
    copyButton("Copy", sql),
  );
}

export function takeaways({ title, subtitle, note, answer, figure, csvHref }) {
  const name = fileName(title);
  const source = buildSourceLine(answer);
  const save = (type) => button(type.toUpperCase(), async () => download(`${name}.${type}`, await image(figure, type, { title, subtitle, note, source })), { title: "Download the figure" });
  const saveTable = () => (csvHref ? downloadFromServer(`${name}.csv`, `${csvHref}&${new URLSearchParams({ cite_as: source })}`) : downloadText(`${name}.csv`, csv(answer.rows, source)));
  return h("div.takeaways", { role: "group", "aria-label": "Take away" },
    figure && ["png", "svg"].map(save),
    button("CSV", saveTable, { title: "Download the table" }),
    answer.sql && button("SQL", () => showSql(answer.sql), { title: "Show the query" }),
  );
}
