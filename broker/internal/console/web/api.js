// The admin API, under the user's token. The token stays in this tab, and goes when the tab is closed.

import { redraw } from "./view.js";

const tokenKey = "pontoon-token";
const timeout = 60_000;

/** Why the last token was let go of, if the broker refused it. */
export let refusal = "";

/** @returns {boolean} */
export const signedIn = () => sessionStorage.getItem(tokenKey) !== null;

/** @param {string} token */
export function signIn(token) {
  if (/^[!-~]+$/.test(token)) sessionStorage.setItem(tokenKey, token);
  else refusal = "a token has only ASCII letters, digits and punctuation";
  redraw();
}

/** @param {string} reason */
export function signOut(reason = "") {
  sessionStorage.removeItem(tokenKey);
  refusal = reason;
  answers.clear();
  redraw();
}

/**
 * @template T
 * @typedef {{value?: T, error?: string}} Answer neither is set while the first request is on its way
 */

/**
 * @template T
 * @param {string} path under /v1/
 * @param {string} method
 * @returns {Promise<Answer<T>>}
 */
export async function call(path, method = "GET") {
  const token = sessionStorage.getItem(tokenKey);
  try {
    const response = await fetch("../v1/" + path, { method, headers: { Authorization: "Bearer " + token }, signal: AbortSignal.timeout(timeout) });
    if (!response.headers.get("Content-Type")?.includes("json")) return { error: `a server answered with status ${response.status}, and not as the broker does` };
    const body = await response.json();
    if (token !== sessionStorage.getItem(tokenKey)) return {}; // it is for whoever has signed out
    if (response.ok) return { value: body };
    const { detail } = /** @type {Problem} */ (body);
    if (response.status === 401) signOut(detail);
    return { error: detail };
  } catch {
    return { error: "the broker does not answer" };
  }
}

/** @typedef {{answer: Answer<unknown>, version?: number | string, asked: number, busy: boolean, used: boolean}} Entry */

/** @type {Map<string, Entry>} */
const answers = new Map();
const retryDelay = 2000;

/**
 * Returns the latest answer for a path at once, and has the page drawn again when there is a newer one. It asks the
 * broker only if the version is new, or the last try failed.
 * @template T
 * @param {string} path
 * @param {number | string} version
 * @returns {Answer<T>}
 */
export function read(path, version) {
  const entry = answers.get(path) ?? { answer: {}, asked: 0, busy: false, used: true };
  answers.set(path, entry);
  entry.used = true;
  if (!entry.busy && (entry.version !== version || (entry.answer.error && Date.now() - entry.asked > retryDelay))) {
    Object.assign(entry, { version, busy: true });
    call(path).then((answer) => {
      Object.assign(entry, { answer, asked: Date.now(), busy: false });
      redraw();
    });
  }
  return /** @type {Answer<T>} */ (entry.answer);
}

/** Forgets the answers that nothing has read since the last call. */
export function forgetUnused() {
  for (const [path, entry] of answers) {
    if (!entry.used) answers.delete(path);
    entry.used = false;
  }
}

/** @param {Key} key @returns {string} */
export const objectPath = ({ kind, id }) => `${encodeURIComponent(kind)}/${encodeURIComponent(id)}`;
