// The chance of leaving within `horizon`, given `tenure`, from the aggregates in calculator.json.
// `profile` is a Map, or an array of pairs, from column name to level or number.
function churnProbability(model, profile, tenure, horizon) {
  "use strict";
  return (model.method === "cox" ? coxProbability : flexibleProbability)(model, new Map(profile), tenure, horizon);
}

// Mirrors survpipe/forecast/flexible/forecaster.py. A value that is null or left out is a blank.
function flexibleProbability(model, values, tenure, horizon) {
  "use strict";
  const [ORDINARY, OPENING, FIRST_RENEWAL, LATER_RENEWAL, JUST_AFTER, JUST_BEFORE, STAGES] = [0, 1, 2, 3, 4, 5, 6];
  const snapped = (time) => (Math.abs(time - Math.round(time)) < model.slack ? Math.round(time) : time);
  const sum = (numbers) => numbers.reduce((total, each) => total + each, 0);
  const capped = (table, row) => table[Math.min(row, table.length - 1)];

  function between(table, place) {
    const row = Math.floor(place);
    return place === row ? table[row] : table[row] + (place - row) * (table[row + 1] - table[row]);
  }

  // Where the unit is days or weeks, months still run from one anniversary of the sign-up to the next.
  function inPeriods(time) {
    if (!model.dates) return snapped(time / model.period);
    const span = (each) => Math.round(each * model.dates.unit_days + 1e-9) * 86400000;
    const start = new Date(Date.parse(model.dates.as_of) - span(tenure));
    const [year, month, end] = [start.getUTCFullYear(), start.getUTCMonth(), start.getTime() + span(time)];
    const anniversary = (k) => Math.min(Date.UTC(year, month + k, start.getUTCDate()), Date.UTC(year, month + k + 1, 0));
    let whole = Math.max(Math.floor(time / model.period) - 1, 0);
    while (anniversary(whole + 1) <= end) whole++;
    return whole + (end - anniversary(whole)) / (anniversary(whole + 1) - anniversary(whole));
  }

  function placeOf({ name, levels, knots, effect }) {
    const [value, size] = [values.get(name) ?? NaN, effect.length - 2];
    if (Number.isNaN(value)) return size + 1;
    if (levels.length) return levels.includes(value) ? levels.indexOf(value) : size;
    const above = knots.findIndex((knot) => knot > value);
    if (above <= 0) return above ? size - 1 : 0;
    return above - 1 + (value - knots[above - 1]) / (knots[above] - knots[above - 1]);
  }

  const effectOf = (input) => between(input.effect, placeOf(input));
  const places = model.inputs.map(placeOf);
  const kindOf = (source) => (source < 0 ? 0 : Math.min(Math.floor(places[source] + 0.5), model.inputs[source].effect.length - 2));
  const age = inPeriods(tenure);
  const periods = snapped(inPeriods(tenure + horizon) - age);
  const risk = model.constant + sum(model.inputs.map(effectOf));
  const { side, trees, terms, calendar } = model;
  const news = side && sum(side.inputs.map(effectOf)) + side.overlap[0] * risk + side.overlap[1] * Math.log1p(age);
  const term = terms.length[kindOf(terms.source)];
  const notice = terms.notice[kindOf(terms.source)];
  const beforeTerm = Math.ceil(inPeriods(values.get(model.term_start) ?? 0));

  function stageOf(bin) {
    const inTerm = bin - beforeTerm;
    const into = term && inTerm > 0 ? inTerm % term : NaN;
    if (into === 0 || into >= term - notice) return inTerm <= term ? FIRST_RENEWAL : LATER_RENEWAL;
    if (into === 1 && inTerm > 1) return JUST_AFTER;
    if (into === term - notice - 1 && term > 3) return JUST_BEFORE;
    return bin === 1 ? OPENING : ORDINARY;
  }

  function inTrees(bin, renews) {
    const own = trees.reads.map(([input, level]) => (level < 0 ? places[input] : Number(places[input] === level)));
    const features = [0, trees.stretch_ends.filter((end) => end < bin).length, renews, calendar.length ? Math.ceil(age) : 0, ...own];
    const leafFrom = (node) =>
      trees.feature[node] < 0 ? node : leafFrom(features[trees.feature[node]] <= trees.threshold[node] ? trees.left[node] : trees.right[node]);
    return sum(trees.roots.map((root) => trees.value[leafFrom(root)]));
  }

  function hazardIn(bin, lead, opens, closes) {
    const stage = stageOf(bin);
    const renews = Number(stage === FIRST_RENEWAL || stage === LATER_RENEWAL);
    const before = model.phases[stage];
    const passed = (phase) => (phase > 1 - model.slack ? 1 : between(before, phase * (before.length - 1)));
    let log = risk + terms.effect[kindOf(terms.source) * STAGES + stage];
    log += sum(model.shapes.map(({ source, effect }) => effect[kindOf(source) * model.bins + Math.min(bin, model.bins - 1)]));
    if (trees) log += inTrees(bin, renews);
    if (calendar.length) log += calendar[lead < calendar.length ? lead : calendar.length - 12 + ((lead - calendar.length) % 12)];
    if (side) log += capped(side.shift, lead) + capped(side.slope, lead) * news;
    const rate = Math.exp(Math.min(log, model.most_log_hazard)) * capped(model.unannounced, lead)[renews];
    return rate * (passed(Math.max(closes, opens)) - passed(opens));
  }

  const [bin, phase] = [Math.floor(age) + 1, age % 1];
  let hazard = 0;
  for (let lead = 0; lead < Math.min(periods, 10000); lead++) {
    const reach = phase + Math.min(periods - lead, 1);
    hazard += hazardIn(bin + lead, lead, phase, Math.min(reach, 1)) + hazardIn(bin + lead + 1, lead, 0, reach - 1);
  }
  const slack = model.tolerance * Math.max(1, model.follow_up);
  const most = 1 - model.least_staying ** Math.max(periods / model.doubt_periods, 1);
  return { probability: Math.min(-Math.expm1(-hazard), most), extrapolated: tenure + horizon > model.follow_up + slack };
}

// Mirrors survpipe/forecast/cox/extended.py. A column that is left out takes its reference, mean or first level. The
// probability is NaN for a profile that the model never saw.
function coxProbability(model, values, tenure, horizon) {
  "use strict";
  const valueOf = (name, otherwise) => (values.has(name) ? values.get(name) : otherwise);
  const slack = (time) => model.tolerance * Math.max(1, Math.abs(time));
  const clip = (value, low, high) => Math.min(Math.max(value, low), high);
  const countUpTo = (ascending, value) => ascending.filter((each) => each <= value).length;

  function columnsOf(covariate) {
    if (covariate.levels) {
      const level = valueOf(covariate.name, covariate.reference);
      if (!covariate.levels.includes(level)) return [NaN];
      return covariate.levels.filter((each) => each !== covariate.reference).map((each) => Number(each === level));
    }
    const value = Number(valueOf(covariate.name, covariate.mean));
    if (!covariate.spline) return [value - covariate.mean];
    const piece = countUpTo(covariate.spline.knots, value);
    const x = value - covariate.spline.knots[Math.max(piece - 1, 0)];
    const [a, b, c, d] = covariate.spline.polynomials[piece];
    return a.map((_, j) => a[j] + x * (b[j] + x * (c[j] + x * d[j])));
  }

  const columns = model.covariates.map(columnsOf);
  const levels = model.strata_columns.map((name, j) => valueOf(name, model.strata[0].levels[j]));
  const stratum = model.strata.find((each) => each.levels.every((level, j) => level === levels[j]));
  if (!stratum || columns.flat().some(Number.isNaN)) return { probability: NaN, extrapolated: false };

  function riskAfter(start) {
    let score = 0;
    for (const term of model.terms) {
      const coef = term.coef[countUpTo(term.cuts, start)];
      const products = term.covariates.reduce((left, j) => left.flatMap((x) => columns[j].map((y) => x * y)), [1]);
      products.forEach((x, j) => (score += x * coef[j]));
    }
    return Math.exp(clip(score, -300, 300));
  }

  function rowAt(time) {
    let [low, high] = [0, stratum.time.length];
    while (high - low > 1) {
      const middle = (low + high) >> 1;
      if (stratum.time[middle] - slack(stratum.time[middle]) <= time) low = middle;
      else high = middle;
    }
    return low;
  }

  const stop = tenure + horizon;
  const end = stratum.follow_up;
  const smoothed = rowAt(tenure) === rowAt(stop) ? stratum.gap_rate[rowAt(tenure)] : 0;
  let hazard = 0;
  model.period_starts.forEach((start, period) => {
    const from = period ? clip(start, tenure, stop) : tenure;
    const to = clip(model.period_starts[period + 1] ?? Infinity, tenure, stop);
    const stepped = stratum.hazard[rowAt(to)] - stratum.hazard[rowAt(from)];
    const inside = Math.min(to, end) - Math.min(from, end);
    const beyond = Math.max(to, end) - Math.max(from, end);
    hazard += riskAfter(start) * (stepped + smoothed * inside + stratum.tail_rate * beyond);
  });
  return { probability: -Math.expm1(-hazard), extrapolated: stop > end + slack(end) };
}
