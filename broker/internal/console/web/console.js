// The frame around every page, and the loop that draws it. A page is a function from what is known to elements.

import { forgetUnused, refusal, signedIn, signIn, signOut } from "./api.js";
import { h, update } from "./dom.js";
import { clock } from "./format.js";
import { historyPage } from "./history.js";
import { listPage, lists } from "./list.js";
import { broker, failure, poll, reset } from "./monitor.js";
import { objectPage } from "./object.js";
import { button, note, problem } from "./parts.js";
import { drawLinks } from "./links.js";
import { topologyPage } from "./topology.js";
import { parameter, redraw, to } from "./view.js";

/** @type {Map<string, (broker: import("./monitor.js").Broker) => import("./dom.js").Child[]>} */
const pages = new Map([["", topologyPage], ["history", historyPage], ["object", objectPage]]);
for (const name of lists.keys()) pages.set(name, listPage);

const tabs = [["", "Topology"], ["queues", "Queues"], ["bridges", "Bridges"], ["webhooks", "Webhooks"], ["history", "History"]];

/** @param {string} selector */
const focus = (selector) => /** @type {HTMLElement | null} */ (document.querySelector(selector))?.focus();

/** @returns {Element} */
const brand = () => h("span.brand", {}, h("img", { src: "icon.svg", alt: "", width: 24, height: 24 }), "Pontoon");

/** @returns {Element} */
function signInPage() {
  /** @param {Event} event */
  const submit = (event) => {
    event.preventDefault();
    signIn(String(new FormData(/** @type {HTMLFormElement} */ (event.target)).get("token")).trim());
  };
  return h("body", {}, h("main.entrance", { "data-key": "entrance" }, h("form.card", { onsubmit: submit },
    h("h1", {}, brand()),
    h("label", {}, "Token", h("input", { name: "token", type: "password", required: true, autocomplete: "current-password" })),
    refusal && problem(refusal),
    h("button.primary", {}, "Sign in"),
    note("The operator's token is in admin.token in the broker's data folder. A token with the role plan shows everything but messages."))));
}

/** @returns {Element} */
function frame() {
  const name = parameter("page");
  const page = pages.get(name) ?? (() => [h("h1", {}, "There is no such page")]);
  return h("body", {},
    h("header", {},
      h("button.skip", { type: "button", onclick: () => focus("main") }, "Skip to the content"),
      brand(),
      h("nav", {}, tabs.map(([tab, title]) => h("a", { href: to({ page: tab }), "aria-current": tab === name && "page" }, title))),
      broker && h("span.note", {}, `${broker.overview.broker_name}, revision ${broker.overview.revision}`),
      h("span", { "data-key": "leave" }, button("Sign out", () => signOut()))),
    h("div.alerts", {},
      failure && problem(failure + (broker ? `. This is how things stood at ${clock(broker.time)}.` : ". Trying again.")),
      broker?.overview.trouble && problem("Publishers are being refused: " + broker.overview.trouble)),
    h(failure ? "main.stale" : "main", { tabindex: -1, "data-key": [name, parameter("kind"), parameter("id")].join() }, ...(broker ? page(broker) : [!failure && note("Loading…")])));
}

let wasSignedIn = /** @type {boolean | undefined} */ (undefined);

function draw() {
  const changed = wasSignedIn !== signedIn();
  wasSignedIn = signedIn();
  if (changed) reset();
  if (changed && wasSignedIn) poll();
  update(document.body, wasSignedIn ? frame() : signInPage());
  drawLinks();
  forgetUnused();
  document.title = [wasSignedIn && document.querySelector("h1")?.textContent, broker?.overview.broker_name, "Pontoon"].filter(Boolean).join(" · ");
  if (changed && !wasSignedIn) focus("input");
}

addEventListener("redraw", draw);
addEventListener("resize", redraw);
// The user's place goes into the history's entry as they leave it, so that Back returns to it.
history.scrollRestoration = "manual";
addEventListener("click", () => history.replaceState({ top: scrollY, link: document.activeElement?.getAttribute("href") }, ""), { capture: true });
addEventListener("hashchange", () => {
  draw();
  const { top, link } = /** @type {{top?: number, link?: string}} */ (history.state ?? {});
  focus("main");
  if (link) focus(`main a[href="${CSS.escape(link)}"]`);
  scrollTo(0, top ?? 0);
});
addEventListener("keydown", (event) => {
  if (event.key === "/" && !(event.target instanceof HTMLInputElement) && document.querySelector("input[type=search]")) {
    event.preventDefault();
    focus("input[type=search]");
  }
});
draw();
