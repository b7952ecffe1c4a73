// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Makes elements. Names enter the page only here, as text nodes and attribute values.
/* exported byId, el, fill, button, choice, hint, showTip, hideTip, keepingFocus */

const byId = id => document.getElementById(id);

const present = children => children.flat(Infinity).filter(child => child || child === 0);

function el(tag, attributes, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name === "style")
      Object.assign(node.style, value); // the security policy forbids the attribute
    else if (typeof value === "function")
      node.addEventListener(name, value);
    else if (value !== undefined)
      node.setAttribute(name, value);
  }
  node.append(...present(children));
  return node;
}

function fill(id, ...children) {
  byId(id).replaceChildren(...present(children));
}

const button = (attributes, ...children) =>
  el("button", { type: "button", ...attributes }, children);

const hint = (...children) => el("p", { class: "hint" }, children);

// A labelled list, which gives `choose` the index of the option.
function choice(id, label, options, chosen, choose) {
  const select = el("select", { id, change: () => choose(select.selectedIndex) },
    options.map(option => el("option", {}, option)));
  select.selectedIndex = chosen;
  return el("label", {}, label, select);
}

function showTip(pointer, ...children) {
  const tip = byId("tip"), page = document.documentElement;
  fill("tip", children);
  tip.hidden = false;
  const beside = (at, size, room) => at + 16 + size < room ? at + 16 : Math.max(at - 16 - size, 0);
  tip.style.left = `${beside(pointer.clientX, tip.offsetWidth, page.clientWidth)}px`;
  tip.style.top = `${beside(pointer.clientY, tip.offsetHeight, page.clientHeight)}px`;
}

function hideTip() {
  byId("tip").hidden = true;
}

// Drawing replaces elements, so the focus moves to the new one with the same id.
function keepingFocus(draw) {
  const id = document.activeElement.id;
  draw();
  if (id && byId(id))
    byId(id).focus({ preventScroll: true });
}
