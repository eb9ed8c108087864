// Where answers come from: the explorer's server, or the data inside a report.

import { groupPairs } from "address.js";
import { byId, fill, h } from "dom.js";
import { openReport } from "data/report.js";
import { records, unpack } from "data/packed.js";
import { Result } from "data/result.js";
import { getToken, storeToken } from "data/token.js";

export const isReport = Boolean(byId("report"));

// Each request names the run that the page cites, and the server rejects it if it now serves another.
let runId;

function encodeParameter(name, value) {
  if (name === "target" || !Array.isArray(value)) return value ?? [];
  return name === "attributes" ? groupPairs(value) : value.join(",");
}

export function buildServerUrl(path, question) {
  const pairs = Object.entries({ ...question, run_id: runId, token: getToken() }).flatMap(([name, value]) => [encodeParameter(name, value)].flat().map((each) => [name, each]));
  return `${path}?${new URLSearchParams(pairs)}`;
}

async function askServer(view, question = {}) {
  const response = await fetch(buildServerUrl(`api/${view}`, question)).catch(() => {
    throw new Error("The explorer has stopped. Start it again with “plenary explore”, and reload this page.");
  });
  if (response.status === 409) location.reload();
  const answer = await response.json().catch(() => ({ error: "The explorer failed. Its terminal shows why." }));
  if (answer.error) throw new Error(answer.error);
  return answer.columns ? new Result({ view, parameters: question, baseSql: answer.sql, missingValues: answer.missing_values, rows: records(answer) }) : answer;
}

export const ask = isReport ? openReport(await (await unpack("report")).json()) : askServer;

// The first page needs both, so the server works on them side by side.
if (!location.hash) ask("most_named", { limit: 51 }).catch(() => {});
export const about = await ask("about").catch((error) => {
  const main = document.querySelector("main");
  fill(main, h("p.notice.error", { role: "alert" }, error.message));
  main.setAttribute("aria-busy", false);
  fill(byId("extent"));
  throw error;
});
runId = about.run_id;
if (!isReport) storeToken();
