// The what-if form. Users' names and levels reach the page only as text nodes.
(function () {
  "use strict";
  const model = JSON.parse(document.getElementById("calculator-model").textContent);
  const { fields, examples, never, ranges } = model.form;
  const form = document.getElementById("what-if");
  const chart = document.getElementById("what-if-chart");
  const POINTS = 96;
  const short = (value) => String(Number(value.toPrecision(4)));
  const isOutside = (value, [low, high]) => value < low || value > high;

  function controlFor({ levels, blanks }) {
    const mayBeBlank = model.blanks && blanks;
    if (!levels) return Object.assign(document.createElement("input"), { type: "number", step: "any", required: !mayBeBlank });
    const select = document.createElement("select");
    for (const level of levels) select.add(new Option(level, level));
    if (mayBeBlank) select.add(new Option("(blank)", ""));
    return select;
  }

  function addField(fieldset, field) {
    const [label, caption, control] = [document.createElement("label"), document.createElement("span"), controlFor(field)];
    caption.textContent = field.name;
    label.append(caption, control);
    fieldset.append(label);
    return [field.name, control];
  }

  const customers = [...form.querySelectorAll("fieldset")].map((fieldset, place) => {
    const controls = new Map(fields.map((field) => addField(fieldset, field)));
    const tenure = fieldset.querySelector("[name=tenure]");
    tenure.value = examples[place].tenure;
    for (const [name, value] of examples[place].values) controls.get(name).value = value;
    const [result, note] = form.querySelectorAll("output")[place].children;
    return { controls, tenure, result, note, curve: chart.querySelectorAll("[data-curve]")[place] };
  });

  function faultOf(control) {
    const name = control.previousElementSibling.textContent;
    if (control.validity.badInput || control.validity.valueMissing) return `“${name}” needs a number.`;
    if (control.name === "horizon" && control.valueAsNumber <= 0) return `“${name}” must be above 0.`;
    return control.validity.rangeUnderflow ? `“${name}” cannot be negative.` : "";
  }

  function valueOf(control) {
    if (control.value === "") return null;
    return control.type === "number" ? control.valueAsNumber : control.value;
  }

  // Why the data hold nobody like this, if they do not.
  function unlikeAnyone(values) {
    const has = ([name, level]) => values.get(name) === level;
    const misses = ({ name, range }) => range && values.get(name) !== null && isOutside(values.get(name), range);
    const field = fields.find(misses);
    if (field) return `No customer has ${field.name} ${values.get(field.name)}, so this is a guess.`;
    const pair = never.find((levels) => levels.every(has));
    if (pair) return `No customer has ${pair[0][0]} “${pair[0][1]}” with ${pair[1][0]} “${pair[1][1]}”, so this is a guess.`;
    const own = ranges.find((each) => has(each.level) && misses(each));
    if (own) return `No customer has ${own.level[0]} “${own.level[1]}” with ${own.name} ${values.get(own.name)}, so this is a guess.`;
    return "";
  }

  function show({ controls, tenure, result, note, curve }, horizon, span) {
    const faults = [tenure, ...controls.values(), form.elements.horizon].map((control) => {
      control.ariaInvalid = String(Boolean(faultOf(control)));
      return faultOf(control);
    });
    const values = new Map([...controls].map(([name, control]) => [name, valueOf(control)]));
    const chanceWithin = (time) => churnProbability(model, values, tenure.valueAsNumber, time);
    const fault = faults.find(Boolean);
    const { probability, extrapolated } = fault ? { probability: NaN } : chanceWithin(horizon);
    result.dataset.probability = probability;
    if (Number.isNaN(probability)) {
      result.textContent = "–";
      note.textContent = fault ?? "The forecast was fitted on no customer with this combination.";
      curve.removeAttribute("d");
      return;
    }
    result.textContent = `${(100 * probability).toFixed(1)}%`;
    note.textContent = [
      `Chance of leaving within ${short(horizon)} ${horizon === 1 ? model.unit.slice(0, -1) : model.unit}.`,
      unlikeAnyone(values),
      extrapolated ? "This reaches past the longest tenure on record." : "",
    ].join(" ");
    let staying = 1;
    const points = Array.from({ length: POINTS + 1 }, (_, step) => {
      // A smoothed hazard bridges the gaps between steps, and must not make the curve rise again.
      if (step) staying = Math.min(staying, 1 - chanceWithin((span * step) / POINTS).probability);
      return `${step / POINTS} ${1 - staying}`;
    });
    curve.setAttribute("d", `M${points.join("L")}`);
  }

  function update() {
    const horizon = form.elements.horizon.valueAsNumber;
    const span = 2 * (horizon > 0 ? horizon : model.horizon);
    chart.querySelectorAll("[data-tick]").forEach((tick) => (tick.textContent = short(span * tick.dataset.tick)));
    for (const customer of customers) show(customer, horizon, span);
  }

  form.addEventListener("input", update);
  form.addEventListener("submit", (event) => event.preventDefault());
  update();
})();
