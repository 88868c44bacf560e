"use strict";
// The page is complete without this script, which hides and reorders cards, and saves the decisions on moves.
// What a search leaves out is hidden. What is merely closed has the class "closed", and so is printed.

const firstCards = 5;
const moreCards = 200;
const search = document.querySelector("#search");
const sort = document.querySelector("#sort");
const tabs = document.querySelectorAll("nav button");
const fold = (text) => text.normalize("NFKC").toLowerCase();
const textOf = (element, parts) => fold(Array.from(element.querySelectorAll(parts), (part) => part.textContent).join("\n"));

function matcher(input) {
  const terms = fold(input.value).split(/\s+/);
  return (text) => terms.every((term) => text.includes(term));
}

const lists = Array.from(document.querySelectorAll(".list"), (element, i) => ({
  element,
  tab: tabs[i],
  more: element.querySelector(".more"),
  limit: firstCards,
  found: [],
  cards: Array.from(element.querySelectorAll("article"), (article, place) => ({
    article,
    place,
    score: Number(article.dataset.score),
    size: Number(article.dataset.size),
    name: article.querySelector("bdi")?.textContent ?? "",
    text: textOf(article, "p"),
  })),
}));
let current = lists.find((list) => list.cards.length > 0) ?? lists[0];

const orders = {
  "": (a, b) => a.place - b.place,
  score: (a, b) => a.score - b.score,
  "-score": (a, b) => b.score - a.score,
  "-size": (a, b) => b.size - a.size,
  name: (a, b) => a.name.localeCompare(b.name, undefined, { numeric: true }),
};

function find() {
  const matches = matcher(search);
  for (const list of lists) {
    for (const card of list.cards) card.article.hidden = !matches(card.text);
    list.found = list.cards.filter((card) => !card.article.hidden);
  }
}

function show() {
  for (const list of lists) {
    const left = list.found.length - list.limit;
    const none = list.element.querySelector(".none");
    list.found.forEach((card, i) => card.article.classList.toggle("closed", i >= list.limit));
    list.element.classList.toggle("closed", list !== current);
    none.hidden = list.found.length > 0;
    none.textContent = search.value ? `No match in this list. ${search.dataset.coverage}` : "Nothing to show here.";
    list.more.hidden = left <= 0;
    list.more.textContent = left > moreCards ? `Show ${moreCards} more of ${list.found.length}` : `Show all ${list.found.length}`;
    list.tab.setAttribute("aria-pressed", list === current);
    list.tab.querySelector("span").textContent = list.found.length;
  }
}

for (const list of lists) {
  list.tab.addEventListener("click", () => {
    current = list;
    show();
    if (list.element.getBoundingClientRect().top < 0) document.querySelector("#evidence").scrollIntoView();
  });
  list.more.addEventListener("click", () => {
    const next = list.found[list.limit];
    list.limit += moreCards;
    show();
    next.article.focus({ preventScroll: true }); // the button may be gone now
  });
}
search.addEventListener("input", () => {
  find();
  if (current?.found.length === 0) current = lists.find((list) => list.found.length > 0) ?? current;
  show();
});
sort.addEventListener("change", () => {
  for (const list of lists) {
    list.cards.sort(orders[sort.value]);
    list.element.querySelector(".cards").append(...list.cards.map((card) => card.article));
  }
  find();
  show();
});

function searchChanges(input) {
  const rows = Array.from(document.querySelectorAll(".changes tbody tr"), (row) => ({ row, text: textOf(row, "td") }));
  input.addEventListener("input", () => {
    const matches = matcher(input);
    for (const { row, text } of rows) row.hidden = !matches(text);
    document.querySelector("#changes-found").textContent = `${rows.filter(({ row }) => !row.hidden).length} of ${rows.length}`;
  });
}

// A spreadsheet would take a cell that starts with one of these signs for a formula.
const csvCell = (text) => `"${text.replace(/^[=+@-](?![\d.]*$)/, "'$&").replaceAll('"', '""')}"`;

function unpack(packed) {
  const bytes = Uint8Array.from(atob(packed.replaceAll("-", "+").replaceAll("_", "/")), (c) => c.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

// The browser keeps the decisions, so that they outlive a reload. They are void once the page holds another review.csv,
// which shows by the checksum at the end of its gzip stream.
function decisionStore(packed) {
  const key = `batchdedup ${location.pathname} ${packed.slice(-16)}`;
  try {
    const kept = new Map(JSON.parse(localStorage.getItem(key) ?? "[]"));
    return { kept, write: () => localStorage.setItem(key, JSON.stringify([...kept])) };
  } catch {
    return { kept: new Map(), write: () => {} }; // the browser forbids storage
  }
}

async function takeDecisions(save) {
  const { header, rows } = await unpack(save.dataset.review);
  const { kept, write } = decisionStore(save.dataset.review);
  const column = (name) => header.findIndex((other) => other.toLowerCase() === name);
  const status = document.querySelector("#unsaved");
  let unsaved = false;

  for (const form of document.querySelectorAll(".decision")) {
    const choice = form.querySelector("select");
    const target = form.querySelector("input");
    const earlier = kept.get(form.dataset.old);
    if (earlier) [choice.value, target.value] = [earlier.choice, earlier.target];
    form.addEventListener("input", (event) => {
      if (event.target === choice) target.value = choice.selectedOptions[0].dataset.target ?? target.value;
      else choice.value = "other";
      const { verdict } = choice.selectedOptions[0].dataset;
      kept.set(form.dataset.old, { choice: choice.value, verdict, target: target.value.trim(), rows: form.dataset.rows });
      unsaved = true;
      status.textContent = `${kept.size} decided, and not yet saved.`;
      write();
    });
  }
  if (kept.size > 0) status.textContent = `${kept.size} decided earlier in this page, and still here.`;

  save.addEventListener("click", () => {
    const table = rows.map((row) => [...row]);
    for (const [old, { verdict, target, rows: listed }] of kept) {
      if (verdict === "moved" && !/^(https?:\/\/[^/]|\/)/i.test(target)) {
        status.textContent = `Not saved: the target of ${old} must be a URL, or a path that starts with a slash.`;
        return;
      }
      const places = listed.match(/\d+/g) ?? [table.push(header.map(() => "")) - 1];
      for (const place of places) {
        table[place][column("old_url")] = old;
        table[place][column("verdict")] = verdict;
        table[place][column("new_url")] = target;
        if (column("suggested") >= 0) table[place][column("suggested")] = ""; // the verdict is now a person's
      }
    }
    const lines = [header, ...table].map((row) => row.map(csvCell).join(",") + "\r\n");
    const link = document.createElement("a");
    link.href = URL.createObjectURL(new Blob(["\ufeff", ...lines], { type: "text/csv" }));
    link.download = "review.csv";
    link.click();
    unsaved = false;
    status.textContent = "Saved with your downloads. Put it in place of the result's review.csv, and export.";
  });
  window.addEventListener("beforeunload", (event) => {
    if (unsaved) event.preventDefault();
  });
  save.dataset.ready = "";
}

document.querySelectorAll("#search-changes").forEach(searchChanges);
document.querySelectorAll("#save").forEach(takeDecisions);
for (const element of document.querySelectorAll(".scripted")) element.hidden = false;
find();
show();
