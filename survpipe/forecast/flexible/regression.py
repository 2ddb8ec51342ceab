"""A log-linear hazard on pieces of time at risk, with a normal prior on each family of coefficients.

Each family's variance is learnt from the marginal likelihood (MacKay 1992), so what the data do not support goes to 0.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np
from scipy import linalg, sparse

from survpipe.base.arrays import Bools, Floats, Ints
from survpipe.stats.core.threads import slices

_SCEPTICISM = 0.25  # of a degree of freedom, which a family must earn on top of its own
_LEAST_SD = 1e-3
_WIDE = 150  # columns
_CACHED_ROWS = 1024
_MOST_STEPS = 25
_PRIOR_UPDATES = 4  # for each Newton step
_CLOSE_ENOUGH = 0.05  # in log-likelihood
MOST_LOG_HAZARD = 5.0


@dataclass(frozen=True, eq=False)
class Family:
    """Columns whose coefficients share a prior. A `learnt` standard deviation is at most `sd`."""

    columns: Floats
    sd: float
    learnt: bool = True


@dataclass(frozen=True, eq=False)
class Block:
    """Pieces share few distinct rows of the design, so each only points to its own."""

    index: Ints
    families: Sequence[Family]

    @cached_property
    def design(self) -> Floats:
        return design_of(self.families)


@dataclass(frozen=True, eq=False)
class Outcomes:
    """By piece. `at_once` is the part of a churner's exposure that fell on the very moment of leaving, as at a bill."""

    event: Bools
    exposure: Floats
    at_once: Floats
    weight: Floats

    def take(self, rows: Ints | Bools) -> "Outcomes":
        return Outcomes(self.event[rows], self.exposure[rows], self.at_once[rows], self.weight[rows])

    def expected(self, log_hazard: Floats) -> Floats:
        """Weighted churners. One who left at a bill bore only part of its hazard, so this is Poisson's likelihood."""
        hazard = np.exp(np.minimum(log_hazard, MOST_LOG_HAZARD))
        expected, rows = hazard * self.exposure, np.flatnonzero(self.at_once)
        lump = np.maximum(hazard[rows] * self.at_once[rows], 1e-6)
        expected[rows] += 1 - lump / np.expm1(lump) - lump
        return self.weight * np.maximum(expected, 1e-12)

    def log_likelihood(self, log_hazard: Floats) -> float:
        hazard, rows = np.exp(np.minimum(log_hazard, MOST_LOG_HAZARD)), np.flatnonzero(self.event)
        lump = np.maximum(hazard[rows] * self.at_once[rows], 1e-12)
        leaving = np.minimum(log_hazard[rows], MOST_LOG_HAZARD) + np.log(np.expm1(lump) / lump)
        return float(self.weight[rows] @ leaving - self.weight @ (hazard * self.exposure))


@dataclass(frozen=True, eq=False)
class Regression:
    coef: list[Floats]  # by block
    covariance: Floats
    sd: Floats  # of each coefficient's prior
    log_hazard: Floats


def design_of(families: Sequence[Family]) -> Floats:
    return np.column_stack([family.columns for family in families])


def regress(
    blocks: Sequence[Block], outcomes: Outcomes, offset: Floats | float, start: Regression | None = None
) -> Regression:
    """The posterior mode, by Newton's method, with the priors updated between its steps."""
    families = [family for block in blocks for family in block.families]
    member = np.repeat(np.arange(len(families)), [family.columns.shape[1] for family in families])
    most = np.array([family.sd for family in families])[member]
    learnt = np.array([family.learnt for family in families])[member]
    cuts = np.cumsum([block.design.shape[1] for block in blocks])[:-1]

    def predicted(coef: Floats) -> Floats:
        parts = zip(blocks, np.split(coef, cuts), strict=True)
        return sum(((block.design @ own)[block.index] for block, own in parts), np.asarray(offset))

    coef, sd = (np.concatenate(start.coef), start.sd) if start else (np.zeros(len(member)), most)
    log_hazard, is_near = predicted(coef), start is not None
    fit, is_settled = outcomes.log_likelihood(log_hazard), False
    for _ in range(_MOST_STEPS):
        expected = outcomes.expected(log_hazard)
        gradient = _gradient(blocks, outcomes.weight * outcomes.event - expected)
        if not is_settled:
            # Near the mode it hardly changes, and with a wide design it is nearly all of the cost.
            information, is_settled = _information(blocks, expected), is_near and blocks[0].design.shape[1] > _WIDE
        target = information @ coef + gradient
        # Far from the mode, the quadratic would misjudge which families matter.
        for _ in range(_PRIOR_UPDATES if is_near else 0):
            mode, shrinkage = _solved(information, target, sd)
            freedom = np.bincount(member, 1 - shrinkage) + _SCEPTICISM
            sd = np.where(learnt, np.sqrt(np.bincount(member, mode**2) / freedom)[member].clip(_LEAST_SD, most), most)
        step = _solved(information, target, sd)[0] - coef
        gain, before = step @ (gradient - coef / sd**2) / 2, fit - np.sum((coef / sd) ** 2) / 2
        for _ in range(_MOST_STEPS):
            log_hazard = predicted(coef + step)
            fit = outcomes.log_likelihood(log_hazard)
            if fit - np.sum(((coef + step) / sd) ** 2) / 2 >= before - 1e-6:
                break
            step = step / 2
        coef = coef + step
        if is_near and gain < _CLOSE_ENOUGH:
            break
        is_near = is_near or bool(gain < max(10, 0.01 * outcomes.event.sum()))
    covariance = linalg.inv(information * np.outer(sd, sd) + np.eye(len(sd))) * np.outer(sd, sd)
    return Regression(np.split(coef, cuts), covariance, sd, log_hazard)


def score_tests(blocks: Sequence[Block], more: Block, outcomes: Outcomes, fit: Regression) -> Floats:
    """For each column of one more block, Rao's chi-square for adding it alone."""
    blocks, expected, size = [*blocks, more], outcomes.expected(fit.log_hazard), len(fit.sd)
    gradient = _gradient(blocks, outcomes.weight * outcomes.event - expected)
    information = _information(blocks, expected)
    shared = information[size:, :size]
    return gradient[size:] ** 2 / (np.diag(information)[size:] - ((shared @ fit.covariance) * shared).sum(axis=1) + 1)


def _solved(information: Floats, target: Floats, sd: Floats) -> tuple[Floats, Floats]:
    """The mode of the quadratic, and the share of each coefficient's prior variance that is left."""
    root = linalg.cholesky(information * np.outer(sd, sd) + np.eye(len(sd)), lower=True, check_finite=False)
    inverse = linalg.lapack.dtrtri(root, lower=True)[0]
    return sd * (inverse.T @ (inverse @ (sd * target))), (inverse**2).sum(axis=0)


def _gradient(blocks: Sequence[Block], residual: Floats) -> Floats:
    return np.concatenate([np.bincount(block.index, residual, len(block.design)) @ block.design for block in blocks])


def _information(blocks: Sequence[Block], expected: Floats) -> Floats:
    designs, parts = [block.design for block in blocks], {}
    for place, (block, design) in enumerate(zip(blocks, designs, strict=True)):
        root = np.sqrt(np.bincount(block.index, expected, len(design)))[:, None]
        scaled = (design[rows] * root[rows] for rows in slices(slice(0, len(design)), _CACHED_ROWS))
        parts[place, place] = sum((each.T @ each for each in scaled), np.zeros((design.shape[1],) * 2))
    widest_first = sorted(range(len(blocks)), key=lambda place: -designs[place].shape[1])
    for wide, narrow in combinations(widest_first, 2):
        shape = len(designs[wide]), len(designs[narrow])
        shared = sparse.coo_array((expected, (blocks[wide].index, blocks[narrow].index)), shape=shape)
        if shape[0] * shape[1] < len(expected):
            shared = shared.toarray()
        parts[wide, narrow] = designs[wide].T @ (shared @ designs[narrow])
        parts[narrow, wide] = parts[wide, narrow].T
    places = range(len(blocks))
    return np.block([[parts[row, column] for column in places] for row in places])
