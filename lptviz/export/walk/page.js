"use strict";

const byId = (id) => document.getElementById(id);
const [main, search, contents, enlarged] = ["main", "#search", "#contents", "#enlarged"].map(
  (selector) => document.querySelector(selector),
);
const inOrder = [...contents.children];
const pages = [...contents.querySelectorAll("a")].map((link) => ({
  link,
  article: byId(link.hash.slice(1)),
  scroll: 0,
}));
let current = pages[0];
let listed = pages;

// Moving about

function show(page) {
  current.scroll = main.scrollTop;
  current.article.classList.remove("current");
  current.link.removeAttribute("aria-current");
  current = page;
  page.article.classList.add("current");
  page.link.setAttribute("aria-current", "step");
  page.link.scrollIntoView({ block: "nearest" });
  byId("position").textContent = page.article.dataset.position;
  document.body.classList.remove("menu");
  enlarged.close();
  fitPicture();
  main.scrollTop = page.scroll;
  main.focus({ preventScroll: true }); // So that ↓, PageDown and Space scroll it.
}

// The picture gets the height that the headings leave.
function fitPicture() {
  const picture = current.article.querySelector(".columns svg");
  if (!picture) return;
  const above = picture.getBoundingClientRect().top - main.getBoundingClientRect().top;
  current.article.style.setProperty("--room", `${main.clientHeight - above - main.scrollTop - 10}px`);
}

function showAddressed() {
  const target = byId(location.hash.slice(1));
  const page = pages.find((each) => each.article.contains(target));
  show(page ?? pages[0]);
  if (page && target !== page.article) target.scrollIntoView();
  if (!page && location.hash) tell(`This page has no ${location.hash}, so here is the summary.`, 8);
}

// Back undoes a key press, but all of a key that was held down at once.
function go(page, event) {
  if (!page || page === current) return;
  history[event?.repeat ? "replaceState" : "pushState"](null, "", page.link.hash);
  page.scroll = page === pages[0] ? page.scroll : 0;
  show(page);
}

function tell(words, seconds = 3) {
  const notice = Object.assign(byId("notice"), { textContent: words, hidden: false });
  clearTimeout(tell.timer);
  tell.timer = setTimeout(() => (notice.hidden = true), 1000 * seconds);
}

// Search

const literal = (word) => word.replace(/[^\w]/g, "\\$&");

// How well a word fits a page, the lower the better, and why. A name counts most when it is whole.
function fit(page, word) {
  const whole = new RegExp(`(?<![a-z0-9])${literal(word)}(?![a-z0-9])`, "i");
  const part = new RegExp(literal(word), "i");
  const { node = "", rule = "", near = "" } = page.link.dataset;
  page.texts ??= [...page.article.querySelectorAll("h2, p, li > span, code, td, text, .diff div")];
  const quoted = (pattern) => {
    const element = page.texts.find((each) => pattern.test(each.textContent));
    if (!element) return false;
    const start = Math.max(element.textContent.search(pattern) - 10, 0);
    const lead = element.matches("text") ? "shows " : start ? "…" : "";
    return lead + element.textContent.slice(start, start + 60);
  };
  const reasons = [
    node.toLowerCase() === word && "at this node",
    rule === word && "this rule",
    whole.test(node) && "at a node named after it",
    whole.test(near) && "changes this node",
    quoted(whole),
    part.test(node) && "part of the node's name",
    quoted(part),
  ];
  const rank = reasons.findIndex(Boolean);
  return { rank: rank < 0 ? Infinity : rank, reason: reasons[rank], isWhole: rank >= 0 && rank < 5 };
}

function filter() {
  const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
  let hits = pages.map((page) => ({ page, fits: words.map((word) => fit(page, word)) }));
  hits = hits.filter(({ fits }) => fits.every(({ reason }) => reason));
  // Conv_3 does not mean Conv_30, if there is a Conv_3.
  const wholes = hits.filter(({ fits }) => fits.every(({ isWhole }) => isWhole));
  if (wholes.length && /\d$/.test(words.at(-1))) hits = wholes;
  const rank = ({ fits }) => fits.reduce((sum, each) => sum + each.rank, 0);
  hits.sort((a, b) => rank(a) - rank(b));
  for (const { page, fits } of hits) {
    page.link.dataset.reason = [...new Set(fits.map(({ reason }) => reason))].join("; ");
  }
  listed = hits.map(({ page }) => page);
  contents.replaceChildren(...(words.length ? listed.map(({ link }) => link) : inOrder));
  byId("found").textContent = words.length ? `${listed.length} found` : "";
}

// The theme, links and pictures

function setTheme(theme) {
  document.documentElement.style.colorScheme = theme;
}

function switchTheme() {
  const chosen = document.documentElement.style.colorScheme;
  const isDark = chosen ? chosen === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  setTheme(isDark ? "light" : "dark");
  remembering(() => localStorage.setItem("lptviz-theme", isDark ? "light" : "dark"));
}

// A browser may deny a file its storage; the theme then lasts until the page is left.
function remembering(action) {
  try {
    action();
  } catch {}
}

async function copyLink() {
  try {
    await navigator.clipboard.writeText(location.href);
    tell(`Copied the link to ${location.hash}.`);
  } catch {
    tell(`The link to ${location.hash} is in the address bar.`);
  }
}

function enlarge(sides) {
  enlarged.lastElementChild.replaceChildren(sides.cloneNode(true));
  enlarged.showModal();
}

// Keys and clicks

const neighbour = (by) => listed[listed.includes(current) ? listed.indexOf(current) + by : 0];
const isRejection = (page) => page.link.matches(".rejection");
const pageKeys = {
  ArrowRight: (event) => go(neighbour(1), event),
  ArrowLeft: (event) => go(neighbour(-1), event),
  Home: () => go(listed[0]),
  End: () => go(listed.at(-1)),
  x: () => go([...listed.slice(listed.indexOf(current) + 1), ...listed].find(isRejection)),
  t: switchTheme,
  "/"() {
    document.body.classList.add("menu");
    search.select();
  },
  Escape() {
    search.value = "";
    filter();
    show(current);
  },
};
const searchKeys = {
  Escape: pageKeys.Escape,
  Enter() {
    go(listed.find((page) => page !== pages[0]) ?? listed[0]);
    show(current);
  },
};

addEventListener("keydown", (event) => {
  const action = (event.target === search ? searchKeys : pageKeys)[event.key];
  if (action && !(event.ctrlKey || event.metaKey || event.altKey || enlarged.open)) {
    event.preventDefault();
    action(event);
  }
});
addEventListener("hashchange", showAddressed);
addEventListener("resize", fitPicture);
search.addEventListener("input", filter);
main.addEventListener("click", ({ target }) => {
  if (target.matches(".copy")) copyLink();
  else if (target.closest(".sides") && getSelection().isCollapsed) enlarge(target.closest(".sides"));
});
contents.addEventListener("click", ({ target }) => target.closest("[aria-current]") && show(current));
enlarged.addEventListener("click", () => enlarged.close());
byId("menu").addEventListener("click", () => document.body.classList.toggle("menu"));
byId("previous").addEventListener("click", pageKeys.ArrowLeft);
byId("next").addEventListener("click", pageKeys.ArrowRight);
byId("theme").addEventListener("click", switchTheme);

history.scrollRestoration = "manual";
remembering(() => setTheme(localStorage.getItem("lptviz-theme") ?? ""));
document.body.classList.add("paged");
showAddressed();
