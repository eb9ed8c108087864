// For the views that show one target at a time.

import { get, href } from "address.js";
import { h } from "dom.js";
import { targets } from "targets.js";

export const chosenTarget = () => targets().find((each) => each.id === get("one")) ?? targets()[0];

export function targetSwitch() {
  const link = ({ id, name, colour }) =>
    h("a", { href: href({ one: id, page: null, debate: null, day: null }), style: `--colour: ${colour}`, "aria-current": id === chosenTarget().id && "true", "data-key": id }, name);
  return targets().length > 1 && h("nav.switch", { "aria-label": "Which name" }, targets().map(link));
}
