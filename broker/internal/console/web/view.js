// What is on show. It is all in the URL's fragment, so that a view can be bookmarked, shared and gone back to.

/** @typedef {Record<string, string | number | undefined>} Parameters */

/** @returns {URLSearchParams} */
const current = () => new URLSearchParams(location.hash.slice(1));

/** @param {string} name @returns {string} */
export const parameter = (name) => current().get(name) ?? "";

/** @param {Parameters} parameters @returns {string} the link to a view */
export function to(parameters) {
  return "#" + new URLSearchParams(Object.entries(parameters).flatMap(([name, value]) => (value ? [[name, String(value)]] : [])));
}

/** @param {Key} key @returns {string} the link to an object's page */
export const toObject = ({ kind, id }) => to({ page: "object", kind, id });

/**
 * Changes some parameters of this view.
 * @param {Parameters} parameters
 * @param {boolean} step whether Back is to undo it
 */
export function adjust(parameters, step = false) {
  history[step ? "pushState" : "replaceState"](history.state, "", to({ ...Object.fromEntries(current()), ...parameters }));
  redraw();
}

/** Asks for the page to be drawn again. */
export function redraw() {
  dispatchEvent(new Event("redraw"));
}
