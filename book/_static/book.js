// Draw the plotly figures, and fit each again when its box changes, as when a solution unfolds.
addEventListener("DOMContentLoaded", () => {
  for (const box of document.querySelectorAll(".plotly-figure")) {
    const figure = JSON.parse(box.firstElementChild.textContent);
    box.style.height = `${figure.layout.height ?? 450}px`;
    Plotly.newPlot(box, figure).then(() =>
      new ResizeObserver(() => box.offsetWidth && Plotly.Plots.resize(box)).observe(box),
    );
  }
  for (const image of document.querySelectorAll(".woodlib-figure img")) {
    image.addEventListener("click", () => image.parentElement.classList.toggle("enlarged"));
  }
});
