// Draw the plotly figures, and fit each again when its box changes, as when a solution unfolds.
function drawFigures() {
  return [...document.querySelectorAll(".plotly-figure")].map(async (box) => {
    const figure = JSON.parse(box.firstElementChild.textContent);
    // The caption is the next output. It has the anchor, so the plot goes inside.
    box.nextElementSibling?.querySelector(".woodlib-figure figure")?.prepend(box);
    const narrow = matchMedia("(max-width: 600px)").matches;
    if (narrow || matchMedia("(pointer: coarse)").matches) {
      figure.layout.dragmode = false; // a swipe scrolls the page
    }
    if (narrow) {
      figure.layout.font = { size: 9 };
      figure.layout.height = figure.layout.meta?.phone_height ?? figure.layout.height;
      for (const { tickfont } of [figure.layout.xaxis ?? {}, figure.layout.yaxis ?? {}]) {
        if (tickfont?.size) tickfont.size *= 0.75;
      }
      figure.layout.annotations?.forEach((label) => (label.font = { ...label.font, size: 9 }));
    }
    box.style.height = `${figure.layout.height ?? 450}px`;
    await Plotly.newPlot(box, figure);
    // Nothing is drawn again for print, so let the drawing scale to the paper.
    const scalable = () => {
      for (const svg of box.querySelectorAll(".main-svg")) {
        svg.setAttribute("viewBox", `0 0 ${svg.getAttribute("width")} ${svg.getAttribute("height")}`);
      }
    };
    box.on("plotly_afterplot", scalable);
    scalable();
    new ResizeObserver(() => box.offsetWidth && Plotly.Plots.resize(box)).observe(box);
  });
}

function signHiddenColumns() {
  for (const box of document.querySelectorAll(".scrolls, .pst-scrollable-table-container")) {
    const sign = Object.assign(document.createElement("div"), {
      className: "more-columns",
      hidden: true,
      textContent: "More columns: swipe sideways →",
    });
    box.before(sign);
    new ResizeObserver(() => (sign.hidden = box.scrollWidth <= box.clientWidth + 1)).observe(box);
  }
}

// The theme turns off Sphinx's own marking, so a search result carries its words along.
function markSearchWords() {
  const query = new URLSearchParams(location.search).get("found")?.trim().toLowerCase();
  const article = document.querySelector("article");
  if (!query || !article) return null;
  const words = query.split(/[^\p{L}\p{N}_]+/u).filter((word) => word.length > 2);
  for (const terms of [[query], words, words.map((word) => new Stemmer().stemWord(word))]) {
    const walker = document.createTreeWalker(article, NodeFilter.SHOW_TEXT);
    const texts = [];
    while (walker.nextNode()) texts.push(walker.currentNode);
    for (const text of texts.filter((one) => !one.parentElement.closest("script, svg, .math"))) {
      const term = terms.find((one) => text.data.toLowerCase().includes(one));
      if (!term) continue;
      const range = new Range();
      range.setStart(text, text.data.toLowerCase().indexOf(term));
      range.setEnd(text, range.startOffset + term.length);
      range.surroundContents(Object.assign(document.createElement("span"), { className: "highlighted" }));
    }
    const best = [":is(dt, h1, h2, h3) .highlighted", ".highlighted:not(details *)", ".highlighted"]
      .map((selector) => article.querySelector(selector))
      .find(Boolean);
    if (best) return best;
  }
  return null;
}

function bringIntoView(target) {
  for (let fold = target.closest("details"); fold; fold = fold.parentElement.closest("details")) {
    fold.open = true;
  }
  target.scrollIntoView({ block: target.matches(".highlighted") ? "center" : "start" });
}

addEventListener("DOMContentLoaded", async () => {
  const found = markSearchWords();
  const drawn = drawFigures();
  signHiddenColumns();
  // Plots and formulas move what is below them, after the browser has jumped to its anchor.
  const target = document.getElementById(location.hash.slice(1)) ?? found;
  const [arrival] = performance.getEntriesByType("navigation");
  await Promise.all([...drawn, window.MathJax?.startup?.promise]);
  if (target && arrival?.type === "navigate") bringIntoView(target);
});

addEventListener("click", ({ target }) => {
  if (target.matches(".woodlib-figure img")) target.parentElement.classList.toggle("enlarged");
  const link = target.closest("a[href]");
  link?.closest("dialog")?.close(); // a drawer, on a phone
  if (link?.matches("ul.search a")) {
    const query = document.querySelector("main input[name=q]")?.value;
    link.search = new URLSearchParams({ found: query || new URLSearchParams(location.search).get("q") });
  }
  if (link?.matches(".btn-download-source-button") && !link.download) {
    link.download = link.pathname.split("/").pop();
    const notebook = document.querySelector("meta[name=notebook]");
    if (notebook && location.protocol === "file:") {
      link.href = `data:application/x-ipynb+json;base64,${notebook.content}`;
    }
  }
});
