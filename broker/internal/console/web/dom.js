// Building and updating the page. Text only ever becomes text nodes and attribute values.

/** @typedef {Node | string | false | null | undefined} Content */
/** @typedef {Content | Content[]} Child */
/** @typedef {Record<string, string | number | boolean | undefined | ((event: Event) => void)>} Attributes */

const svgTags = new Set(["svg", "path", "text", "defs", "marker"]);
const events = ["onclick", "oninput", "onsubmit"];

/**
 * Makes an element. A tag may have classes after dots. Siblings that can change places need a data-key.
 * @param {string} tag
 * @param {Attributes} attributes
 * @param {...Child} children
 * @returns {Element}
 */
export function h(tag, attributes = {}, ...children) {
  const [name, ...classes] = tag.split(".").filter(Boolean);
  const element = svgTags.has(name) ? document.createElementNS("http://www.w3.org/2000/svg", name) : document.createElement(name);
  element.classList.add(...classes);
  for (const [attribute, value] of Object.entries(attributes)) {
    if (typeof value === "function") Reflect.set(element, attribute, value);
    else if (value !== undefined && value !== false) element.setAttribute(attribute, String(value));
  }
  for (const child of children.flat()) if (child) element.append(child);
  return element;
}

/**
 * Makes an element like another, and touches only what differs, so that focus, selection and scrolling stay.
 * @param {Element} element
 * @param {Element} wanted
 */
export function update(element, wanted) {
  const focused = document.activeElement;
  patch(element, wanted);
  if (focused instanceof HTMLElement && focused !== document.activeElement) focused.focus({ preventScroll: true }); // it has moved
}

/** @param {Node} node @returns {string} */
const identity = (node) => `${node.nodeName} ${node instanceof Element ? node.getAttribute("data-key") : ""}`;

/** @param {Node} node @param {Node} wanted */
function patch(node, wanted) {
  if (!(node instanceof Element && wanted instanceof Element)) {
    if (node.nodeValue !== wanted.nodeValue) node.nodeValue = wanted.nodeValue;
    return;
  }
  for (const name of node.getAttributeNames()) if (!wanted.hasAttribute(name)) node.removeAttribute(name);
  for (const { name, value } of wanted.attributes) if (node.getAttribute(name) !== value) node.setAttribute(name, value);
  for (const name of events) Reflect.set(node, name, Reflect.get(wanted, name));

  const spare = [...node.childNodes];
  const children = [...wanted.childNodes].map((child) => {
    const at = spare.findIndex((old) => identity(old) === identity(child));
    if (at < 0) return child;
    const [old] = spare.splice(at, 1);
    patch(old, child);
    return old;
  });
  for (const old of spare) old.remove();
  children.forEach((child, i) => {
    if (node.childNodes[i] !== child) node.insertBefore(child, node.childNodes[i] ?? null);
  });
  // Once the user has changed a field, it no longer follows its attributes by itself.
  if (node instanceof HTMLInputElement && node.hasAttribute("value") && node.value !== node.defaultValue) node.value = node.defaultValue;
  if (node instanceof HTMLOptionElement && node.defaultSelected && !node.selected) node.selected = true;
}

/** @param {Event} event @returns {string} what is in the field that the event came from */
export const typed = (event) => /** @type {HTMLInputElement} */ (event.target).value;

/** @param {string} selector @returns {string | null | undefined} the key of the element of that sort that has the focus in it */
export const focusedKey = (selector) => document.activeElement?.closest(selector)?.getAttribute("data-key");
