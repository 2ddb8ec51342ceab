"use strict";

for (const element of document.querySelectorAll("[data-needs-script], [data-save]")) element.hidden = false;

async function saveTable(name) {
  const packed = [...document.querySelectorAll("[data-gzip]")].find((button) => button.dataset.save === name).dataset;
  const bytes = Uint8Array.from(atob(packed.gzip), (character) => character.charCodeAt(0));
  const unpacked = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  // The byte-order mark tells Excel that the file is UTF-8.
  const file = new Blob(["\ufeff", await new Response(unpacked).blob()], { type: "text/csv" });
  const link = document.createElement("a");
  link.href = URL.createObjectURL(file);
  link.download = name.replaceAll("/", "_") + (packed.every > 1 ? `_one_row_in_${packed.every}` : "") + ".csv";
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60000);
}

for (const button of document.querySelectorAll("[data-save]")) {
  button.addEventListener("click", () => saveTable(button.dataset.save));
}

// The contents mark the question that is being read.
const reading = new IntersectionObserver(
  (sections) => {
    for (const { target, isIntersecting } of sections) {
      [...document.links].find((link) => link.hash === `#${target.id}`).ariaCurrent = isIntersecting ? "location" : null;
    }
  },
  { rootMargin: "-30% 0px -70% 0px" },
);
for (const section of document.querySelectorAll("main > section")) reading.observe(section);

// The newest page is also shown outside its run's folder, nearer to the history.
const toHistory = document.getElementById("history-link");
if (toHistory && !location.pathname.includes(`/runs/${document.querySelector("main").dataset.run}/`)) {
  const levelsNearer = /\/latest\/(segments\/[^/]+\/)?(report|segments\/index)\.html$/.test(location.pathname) ? 1 : 2;
  toHistory.setAttribute("href", toHistory.getAttribute("href").replace("../".repeat(levelsNearer), ""));
}

// Paper cannot be unfolded.
let folded = [];
addEventListener("beforeprint", () => {
  folded = [...document.querySelectorAll("details:not([open])")];
  for (const details of folded) details.open = true;
});
addEventListener("afterprint", () => {
  for (const details of folded) details.open = false;
});
