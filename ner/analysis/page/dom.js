// Elements are built from nodes and never from markup, so text from a warehouse stays text.

/** An element, as in h("a.name", { href }, "Russia"). Children may be nested lists, and empty ones are left out. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  if (classes.length) element.className = classes.join(" ");
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...nodes(children));
  return element;
}

const nodes = (children) => children.flat(Infinity).filter((child) => child || child === 0);

/** Replaces the content. The keyboard's focus stays on the control with the same `data-key`. */
export function fill(element, ...children) {
  const key = element.contains(document.activeElement) && document.activeElement.dataset.key;
  element.replaceChildren(...nodes(children));
  if (key) element.querySelector(`[data-key="${CSS.escape(key)}"]`)?.focus({ preventScroll: true });
}

export const byId = (id) => document.getElementById(id);

export const button = (label, onclick, attributes = {}) => h("button", { type: "button", onclick, ...attributes }, label);

let toastTimer;
export function toast(message) {
  byId("toast").textContent = message;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (byId("toast").textContent = ""), 8000);
}

export function popup(title, ...content) {
  const dialog = byId("popup");
  dialog.setAttribute("aria-label", title);
  fill(dialog, h("div.bar", h("h2", title), button("Close", () => dialog.close())), content);
  if (!dialog.open) dialog.showModal();
  (dialog.querySelector("[autofocus]") ?? dialog.querySelector("button")).focus();
}

export function copyButton(label, text) {
  return button(label, async ({ target }) => {
    await navigator.clipboard.writeText(text);
    target.textContent = "Copied";
  });
}

export function download(name, href) {
  h("a", { href, download: name }).click();
}
