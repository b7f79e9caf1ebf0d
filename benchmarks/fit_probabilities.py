"""Fits the network that gives a prior over calibrations, and writes it into the package.

Simulated users search random variants of the given collections. The fit makes the true numbers of
matches likely under the posterior, which is the prior weighed by the search's answers.
"""

import argparse
import json
from collections.abc import Sequence
from dataclasses import asdict
from hashlib import sha256
from pathlib import Path

import numpy as np
import torch
from joblib import Parallel, delayed
from torch import Tensor
from torch.nn.functional import softplus

from benchmarks import search_cases
from benchmarks.search_cases import BINS, Case
from benchmarks.tables import print_heading, print_row
from warmer.learning.estimates.answers import AGES, LEVELS, tallies
from warmer.learning.estimates.probabilities import FREEDOM, NETWORK, Network, inputs_of, terms

HIDDEN, EPOCHS, CASES_A_STEP, CURVES = 32, 24, 256, 64
LEARNING_RATE, DECAY = 0.01, 0.2
DEPTHS = list(range(2, BINS, 3))
"""The counts above and below these runs of ranks are what the posterior must explain."""

SLACK = 0.1
"""The deviation of a count's logarithm that no curve is blamed for. It smooths the few curves."""

COMMON_WEIGHT = 15.0
"""A search counts more by this many times the share of items that match, since to take common
matches for rare ones overstates the recall, the worse error. A tiny collection counts little."""

POINT_WEIGHT = 3.0
"""How much the shown probabilities count, beside the ranges."""


def _columns(cases: Sequence[Case]) -> list[Tensor]:
    def row(case: Case) -> tuple[object, ...]:
        seen = case.evidence
        return (
            inputs_of(case.model, seen, case.answers),
            seen.spread,
            tallies(case.answers, seen.positives + seen.negatives),
            case.levels,
            case.items,
            case.matches,
            seen.positives,
        )

    columns = zip(*map(row, cases), strict=True)
    return [torch.tensor(np.array(each), dtype=torch.float32) for each in columns]


def _measures(matches: Tensor, variances: Tensor, known: Tensor) -> tuple[Tensor, Tensor]:
    """By depth: the logs of the matches above, of those below and of their ratio, with noise."""
    above, noise_above = (x.cumsum(-1)[..., DEPTHS] for x in (matches, variances))
    below, noise_below = (
        x.sum(-1, keepdim=True) - x.cumsum(-1)[..., DEPTHS] for x in (matches, variances)
    )
    above, below, found = above + 1, below.clamp(min=0) + 1, above + 1 + known
    noise_above, noise_below = noise_above + 0.2, (noise_below.clamp(min=0) + 0.2) / below**2
    values = [above.log(), below.log(), (found / below).log()]
    noises = [noise_above / above**2, noise_below, noise_above / found**2 + noise_below]
    return torch.cat(values, -1), torch.cat(noises, -1) + SLACK**2


def loss(network: Network, columns: Sequence[Tensor]) -> Tensor:
    inputs, spreads, counts, levels, items, matches, known = columns
    errors = torch.distributions.StudentT(FREEDOM).sample((CURVES // 2, 3))
    curves = network.curves(inputs, spreads, torch.cat([errors, -errors]), torch)
    tallied_at = torch.tensor(LEVELS, dtype=torch.float32) / spreads[:, None]
    weights = network.log_likelihoods(curves, counts, tallied_at, torch).log_softmax(1)[..., None]
    log_odds = curves @ terms(levels / spreads[:, None], torch)

    chances, each = log_odds.sigmoid(), items[:, None]
    means, noises = _measures(each * chances, each * chances * (1 - chances), known[:, None, None])
    truth = _measures(matches, matches, known[:, None])[0][:, None]
    densities = -2.5 * torch.log1p((truth - means) ** 2 / (4 * noises)) - noises.log() / 2
    of_ranges = -(weights + densities).logsumexp(1).mean(-1)

    shown = (weights.exp() * log_odds).sum(1)
    entropy = (items * softplus(shown) - matches * shown).sum(-1)
    of_points = torch.log1p(entropy / (known + matches.sum(-1) + 5))
    stakes = 1 + COMMON_WEIGHT * (known + matches.sum(-1)) / (known + items.sum(-1) + 200)
    return (stakes * (of_ranges + POINT_WEIGHT * of_points)).sum() / stakes.sum()


def fit(cases: Sequence[Case], seed: int = 0) -> Network:
    torch.manual_seed(seed)
    columns = _columns(cases)
    low, high = columns[0].min(0).values, columns[0].max(0).values + 1e-3
    width = len(low) + 1
    hidden, output = torch.randn(width, HIDDEN) / width**0.5, torch.zeros(width + HIDDEN, 10)
    output[width - 1] = torch.tensor([-1, 1, 0, 0, 0, 0, 0, 0, 0, 0])
    log_trust = torch.full((3, len(AGES) + 1), -0.5)
    learned = torch.ones_like(log_trust)
    learned[-1, 0] = 0  # a random draw counts in full for as long as the model is much the same

    def network() -> Network:
        return Network(low, high, hidden, output, (learned * log_trust.clamp(max=0)).exp())

    groups = [{"params": [hidden, output], "weight_decay": DECAY}, {"params": [log_trust]}]
    for each in (hidden, output, log_trust):
        each.requires_grad_()
    optimiser = torch.optim.AdamW(groups, weight_decay=0)
    steps = [rows for _ in range(EPOCHS) for rows in torch.randperm(len(cases)).split(CASES_A_STEP)]
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, LEARNING_RATE, len(steps))
    for rows in steps:
        optimiser.zero_grad()
        loss(network(), [column[rows] for column in columns]).backward()
        torch.nn.utils.clip_grad_norm_([hidden, output, log_trust], 1.0)
        optimiser.step()
        schedule.step()
    with torch.no_grad():
        return Network(*(each.detach().double().numpy() for each in vars(network()).values()))


def write(network: Network, provenance: dict[str, object], path: Path) -> None:
    """One line for each array."""
    arrays = (
        f'  "{name}": {json.dumps(x.round(4).tolist())}' for name, x in asdict(network).items()
    )
    weights = ",\n".join(arrays)
    path.write_text(
        f'{{\n "fitted_on": {json.dumps(provenance)},\n "weights": {{\n{weights}\n }}\n}}\n'
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, nargs="+", help="vectors of one feature, with classes")
    parser.add_argument("--variants", type=int, default=504, help="the files take turns")
    parser.add_argument("--processes", type=int, default=1)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--output", type=Path, default=NETWORK)
    args = parser.parse_args()
    paths = [args.files[number % len(args.files)] for number in range(args.variants)]
    draws = (delayed(search_cases.draw)(path, (args.seed, n)) for n, path in enumerate(paths))
    cases = [case for each in Parallel(args.processes)(draws) for case in each]
    digests = {path.name: sha256(path.read_bytes()).hexdigest()[:16] for path in args.files}
    facts = {"sha256": digests, "variants": args.variants, "seed": args.seed, "cases": len(cases)}
    write(fit(cases, args.seed), facts, args.output)
    print_heading("Variants", "Cases")
    print_row(args.variants, len(cases))


if __name__ == "__main__":
    main()
