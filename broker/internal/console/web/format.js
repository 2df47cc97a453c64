// Numbers, sizes and times for reading.

const whole = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const rough = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });

/** @param {number} n @returns {string} */
export const number = (n) => whole.format(n);

/** @param {number} n @param {string} noun @returns {string} */
export const count = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;

/** @param {number | undefined} perSecond @returns {string} */
export const rate = (perSecond) => (perSecond === undefined ? "–" : `${rough.format(Math.round(perSecond * 10) / 10)}/s`);

/** @param {number} bytes @returns {string} */
export function size(bytes) {
  const power = Math.floor(Math.log10(Math.max(bytes, 1)) / 3);
  return `${rough.format(bytes / 1000 ** power)} ${["B", "kB", "MB", "GB", "TB", "PB"][power]}`;
}

/** @param {string | number} when @returns {string} */
export const moment = (when) => new Date(when).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "medium" });

/** @param {number} when @returns {string} */
export const clock = (when) => new Date(when).toLocaleTimeString();

/** @param {Counts} counts by reason @returns {string} */
export const tally = (counts) => Object.entries(counts ?? {}).map(([reason, n]) => `${reason}: ${number(n)}`).join(", ") || "none";

/** @param {string} text @returns {string} */
export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);
