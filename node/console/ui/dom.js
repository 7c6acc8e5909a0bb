// Makes elements, and brings the page in line with them. A string only ever becomes a text node.

/** @typedef {Node | string | number | false | null | undefined | Child[]} Child */
/** @typedef {Record<string, string | number | boolean | Function | null | undefined>} Attributes */

const SVG_TAGS = new Set(["svg", "g", "path", "rect", "line", "text"]);
const HANDLERS = ["onclick", "onchange", "oninput", "onkeydown", "onpointermove", "onpointerleave"];

/**
 * @param {string} spec A tag and its classes, as in `p.hint`.
 * @param {Attributes | Child} [first] The attributes, if there are any.
 * @param {...Child} children
 * @returns {Element}
 */
export function h(spec, first, ...children) {
  const [tag, ...classes] = spec.split(".");
  const element = SVG_TAGS.has(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  if (classes.length > 0) element.classList.add(...classes);
  const hasAttributes = first?.constructor === Object;
  for (const [name, value] of Object.entries(hasAttributes ? first : {})) {
    if (HANDLERS.includes(name)) element[name] = value;
    else if (isShown(value)) element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...[hasAttributes ? null : first, children].flat(Infinity).filter(isShown));
  return element;
}

function isShown(value) {
  return value !== false && value !== null && value !== undefined;
}

/**
 * Changes only what differs, so that focus, selection and scrolling outlast a redraw.
 * @param {Element} parent
 * @param {Node[]} wanted
 */
export function update(parent, wanted) {
  const present = [...parent.childNodes];
  for (const surplus of present.slice(wanted.length)) surplus.remove();
  wanted.forEach((node, at) => {
    const old = present[at];
    if (!old) parent.append(node);
    else if (old.nodeName !== node.nodeName || old.id !== node.id) old.replaceWith(node);
    else if (old instanceof Element) reshape(old, node);
    else if (old.nodeValue !== node.nodeValue) old.nodeValue = node.nodeValue;
  });
}

function reshape(old, model) {
  for (const name of old.getAttributeNames()) {
    if (!model.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of model.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  for (const name of HANDLERS) old[name] = model[name];
  if (old.type === "radio") old.checked = model.hasAttribute("checked");
  const chosen = model instanceof HTMLSelectElement ? model.value : null;
  update(old, [...model.childNodes]);
  if (chosen !== null && old.value !== chosen) old.value = chosen;
}
