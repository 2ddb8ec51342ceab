// The what-if form. Users' names and levels reach the page only as text nodes.
(function () {
  "use strict";
  const model = JSON.parse(document.getElementById("calculator-model").textContent);
  const form = document.getElementById("what-if");
  const chart = document.getElementById("what-if-chart");
  const followUp = Math.max(...model.strata.map((stratum) => stratum.follow_up));
  const [LEFT, RIGHT, TOP, BOTTOM, POINTS] = [46, 408, 10, 210, 120];
  const short = (value) => String(Number(value.toPrecision(4)));

  function addField(parent, name, control) {
    const label = document.createElement("label");
    const caption = document.createElement("span");
    caption.textContent = name;
    label.append(caption, control);
    parent.append(label);
    return [name, control];
  }

  function choice(levels, chosen) {
    const select = document.createElement("select");
    for (const level of new Set(levels)) select.add(new Option(level, level, false, level === chosen));
    return select;
  }

  function amount(covariate) {
    return Object.assign(document.createElement("input"), { type: "number", step: "any", value: covariate.typical });
  }

  const profiles = [...form.querySelectorAll("fieldset")].map((fieldset) => {
    const parent = fieldset.querySelector("div");
    const strata = model.strata_columns.map((name, j) =>
      addField(parent, name, choice(model.strata.map((stratum) => stratum.levels[j]))),
    );
    const covariates = model.covariates.map((covariate) =>
      addField(parent, covariate.name, covariate.levels ? choice(covariate.levels, covariate.reference) : amount(covariate)),
    );
    return { fields: new Map([...strata, ...covariates]), fieldset };
  });

  // The two profiles start apart on the strongest driver.
  const { variable, riskier, safer } = form.dataset;
  if (variable) [riskier, safer].forEach((value, place) => (profiles[place].fields.get(variable).value = value));

  function show({ fields, fieldset }, path, horizon, span) {
    const values = new Map([...fields].map(([name, field]) => [name, field.type === "number" ? field.valueAsNumber : field.value]));
    const tenure = fieldset.querySelector("[name=tenure]").valueAsNumber;
    const [result, note] = fieldset.querySelector("output").children;
    const isComplete = tenure >= 0 && horizon > 0 && ![...values.values()].some(Number.isNaN);
    const { probability, extrapolated } = isComplete ? churnProbability(model, values, tenure, horizon) : { probability: NaN };
    result.dataset.probability = probability;
    if (Number.isNaN(probability)) {
      result.textContent = "–";
      note.textContent = isComplete ? "The data hold no such customer." : "Fill in every number. Times cannot be negative.";
      path.removeAttribute("d");
      return;
    }
    const outside = model.covariates.filter(({ name, min, max }) => values.get(name) < min || values.get(name) > max);
    result.textContent = `${(100 * probability).toFixed(1)}%`;
    note.textContent = [
      `chance of leaving in the next ${short(horizon)} ${horizon === 1 ? model.unit.slice(0, -1) : model.unit}.`,
      extrapolated ? "This reaches past the longest tenure on record." : "",
      ...outside.map(({ name }) => `${name} is outside the range of the data.`),
    ].join(" ");
    let staying = 1;
    const points = Array.from({ length: POINTS + 1 }, (_, step) => {
      // A smoothed hazard bridges the gaps between steps, and must not make the curve rise again.
      if (step) staying = Math.min(staying, 1 - churnProbability(model, values, tenure, (span * step) / POINTS).probability);
      return `${LEFT + ((RIGHT - LEFT) * step) / POINTS} ${BOTTOM - (BOTTOM - TOP) * staying}`;
    });
    path.setAttribute("d", `M${points.join("L")}`);
  }

  function update() {
    const horizon = form.elements.horizon.valueAsNumber;
    const ahead = horizon > 0 ? horizon : model.horizon;
    const span = ahead * (4 * ahead <= followUp ? 4 : 2 * ahead <= followUp ? 2 : 1);
    chart.querySelectorAll("[data-tick]").forEach((tick) => (tick.textContent = short(span * tick.dataset.tick)));
    chart.querySelector("[data-horizon]").setAttribute("d", `M${LEFT + ((RIGHT - LEFT) * ahead) / span} ${TOP}V${BOTTOM}`);
    profiles.forEach((profile, place) => show(profile, chart.querySelectorAll("[data-curve]")[place], horizon, span));
  }

  form.addEventListener("input", update);
  form.addEventListener("submit", (event) => event.preventDefault());
  update();
})();
