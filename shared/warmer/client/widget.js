// The browser's half of widget.py, which sends each figure as HTML with all text escaped.

const FRAME = `
  <p role="status"></p>
  <p role="alert"></p>
  <div class="warmer-grid"></div>
  <div role="group">
    <button value="submit">Save, and next batch</button>
    <button value="rest">Mark the rest wrong</button>
    <button value="undo">Undo</button>
  </div>
  <details open><summary>The best results</summary><div></div></details>`;

const CHOICES = `
  <div role="group">
    <button value="positive">Right</button><button value="negative">Wrong</button>
  </div>`;

function render({ model, el }) {
  el.classList.add("warmer-widget");
  el.innerHTML = FRAME;
  const batch = el.querySelector(".warmer-grid");
  const marks = new Map();
  let isBusy = false;

  function showButtons() {
    for (const button of el.querySelectorAll("button")) {
      const id = button.closest("[data-id]")?.dataset.id;
      if (id) button.setAttribute("aria-pressed", marks.get(id) === button.value);
      button.disabled = isBusy || (button.value === "undo" && !model.get("view").can_undo);
    }
  }

  function showView() {
    const view = model.get("view");
    el.querySelector("[role=status]").textContent = view.advice;
    el.querySelector("details > div").innerHTML = view.best;
    marks.clear();
    batch.replaceChildren();
    for (const { id, html, mark } of view.batch) {
      const card = batch.appendChild(document.createElement("div"));
      card.dataset.id = id;
      card.innerHTML = html + CHOICES;
      if (mark) marks.set(id, mark);
    }
    showButtons();
  }

  // After an error the marks stay, so that they can be sent again.
  function showAnswer({ error }) {
    el.querySelector("[role=alert]").textContent = error;
    isBusy = false;
    showButtons();
  }

  el.addEventListener("click", ({ target }) => {
    if (target.tagName !== "BUTTON") return;
    const id = target.closest("[data-id]")?.dataset.id;
    if (id) {
      if (marks.get(id) === target.value) marks.delete(id);
      else marks.set(id, target.value);
    } else if (target.value === "rest") {
      for (const each of model.get("view").batch) {
        if (!marks.has(each.id)) marks.set(each.id, "negative");
      }
    } else {
      isBusy = true;
      model.send({ action: target.value, marks: [...marks] });
    }
    showButtons();
  });

  model.on("change:view", showView);
  model.on("msg:custom", showAnswer);
  showView();
}

export default { render };
