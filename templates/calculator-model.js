// The chance of leaving within `horizon`, given `tenure`, from the aggregates in calculator.json.
// It mirrors survpipe/forecast/forecaster.py. `profile` is a Map, or an array of pairs, from column name to level or
// number; a column that it leaves out takes its reference, mean or first level. The probability is NaN for a profile
// that the model never saw.
function churnProbability(model, profile, tenure, horizon) {
  "use strict";
  const values = new Map(profile);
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
