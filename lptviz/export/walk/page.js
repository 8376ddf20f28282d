"use strict";

const byId = (id) => document.getElementById(id);
const search = byId("search");
const pages = [...document.querySelectorAll("#contents a")].map((link) => ({
  link,
  article: byId(link.hash.slice(1)),
}));
const stepCount = document.querySelectorAll("#contents a.step").length;
let current = pages[0];

function show(page) {
  current.article.hidden = true;
  current.link.removeAttribute("aria-current");
  current = page;
  page.article.hidden = false;
  page.link.setAttribute("aria-current", "step");
  page.link.scrollIntoView({ block: "nearest" });
  document.querySelector("main").scrollTop = 0;
  const passed = pages.slice(0, pages.indexOf(page) + 1);
  const step = passed.filter((each) => each.link.matches(".step")).length;
  byId("position").textContent = `step ${step}/${stepCount}`;
}

function showAddressed() {
  show(pages.find((page) => page.link.hash === location.hash) ?? pages[0]);
}

// The address is replaced, so that Back leaves the page and does not undo every key press.
function go(page) {
  if (!page) return;
  show(page);
  location.replace(page.link.hash);
}

const found = (some) => some.filter((page) => !page.link.hidden);
const later = () => found(pages.slice(pages.indexOf(current) + 1));
const earlier = () => found(pages.slice(0, pages.indexOf(current)));

function filter() {
  const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
  for (const page of pages) {
    page.text ??= page.article.textContent.toLowerCase();
    page.link.hidden = !words.every((word) => page.text.includes(word));
  }
  for (const stage of document.querySelectorAll("#contents h4")) stage.hidden = words.length > 0;
  byId("found").textContent = words.length ? `${found(pages).length} found` : "";
}

function switchTheme() {
  const style = document.documentElement.style;
  const prefersDark = matchMedia("(prefers-color-scheme: dark)").matches;
  const isDark = style.colorScheme ? style.colorScheme === "dark" : prefersDark;
  style.colorScheme = isDark ? "light" : "dark";
}

const isRejection = (page) => page.link.matches(".rejection");
const pageKeys = {
  ArrowRight: () => go(later()[0]),
  ArrowLeft: () => go(earlier().at(-1)),
  Home: () => go(found(pages)[0]),
  End: () => go(found(pages).at(-1)),
  x: () => go(later().find(isRejection) ?? found(pages).find(isRejection)),
  t: switchTheme,
  "/": () => search.select(),
  Escape() {
    search.value = "";
    search.blur();
    filter();
  },
};
const searchKeys = {
  Escape: pageKeys.Escape,
  Enter() {
    const matches = found(pages);
    go(matches.find((page) => page !== pages[0]) ?? matches[0]);
    search.blur();
  },
};

addEventListener("keydown", (event) => {
  const action = (event.target === search ? searchKeys : pageKeys)[event.key];
  if (action && !(event.ctrlKey || event.metaKey || event.altKey)) {
    event.preventDefault();
    action();
  }
});
addEventListener("hashchange", showAddressed);
search.addEventListener("input", filter);
byId("previous").addEventListener("click", pageKeys.ArrowLeft);
byId("next").addEventListener("click", pageKeys.ArrowRight);
byId("theme").addEventListener("click", switchTheme);

for (const page of pages) page.article.hidden = true;
showAddressed();
