"""`warmer eval`: simulated users on a labelled collection, or a replay of real users' labels."""

from collections.abc import Collection
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from warmer.cli.terminal import ApiKey, Url, parse_json
from warmer.schemas.collections import Precision

_SIMULATION = (
    *("preset", "model", "precision", "distance", "class_column", "strategy", "wrong_labels"),
    *("shopper", "click_weight", "half_life"),
)


def evaluate(
    context: typer.Context,
    path: Annotated[
        Path,
        Argument(
            exists=True,
            help="A folder with a folder per class, a file of vectors, or with --replay of labels.",
        ),
    ],
    preset: Annotated[
        str | None, Option(help="A folder's encoders: classic (default), photos or sounds.")
    ] = None,
    model: Annotated[str | None, Option(help="A hub's name, an ONNX file or python:NAME.")] = None,
    precision: Annotated[Precision | None, Option(help="In which the model computes.")] = None,
    distance: Annotated[
        str | None, Option(help="A vector file's distance; cosine by default.")
    ] = None,
    class_column: Annotated[str | None, Option(help="A vector file's column of classes.")] = None,
    ranker: Annotated[
        list[str] | None, Option(help="Repeat it to compare rankers; auto by default.")
    ] = None,
    strategy: Annotated[
        list[str] | None, Option(help="Repeat it to compare strategies; auto and top by default.")
    ] = None,
    rounds: Annotated[int, Option(min=1, help="Batches that each user labels.")] = 5,
    batch_size: Annotated[int, Option(min=1, max=100, help="Items in a batch.")] = 10,
    searches: Annotated[
        int, Option(min=2, max=10_000, help="Simulated users for each method.")
    ] = 50,
    wrong_labels: Annotated[
        float, Option(min=0, max=0.5, help="The share of answers that are wrong.")
    ] = 0.0,
    shopper: Annotated[
        bool, Option("--shopper", help="Simulate noisy clicks, and a wish that changes midway.")
    ] = False,
    click_weight: Annotated[
        float, Option(min=0.001, max=1, help="With --shopper, the weight of a click or of none.")
    ] = 0.1,
    half_life: Annotated[float, Option(min=1, help="With --shopper, in labels.")] = 10,
    replay: Annotated[
        str | None,
        Option(metavar="COLLECTION", help="Replay a file from `warmer export-labels` on this."),
    ] = None,
    setting: Annotated[
        list[str] | None,
        Option(help="""With --replay, as in '{"half_life": 10}'. Repeat it to compare several."""),
    ] = None,
    seed: Annotated[int, Option(min=0, help="The same seed gives the same users.")] = 0,
    output: Annotated[
        Path, Option(file_okay=False, help="The folder for results.csv and curves.png.")
    ] = Path("warmer-eval"),
    url: Url = None,
    api_key: ApiKey = None,
) -> None:
    """Measure how well searches learn on your own labels. Only --replay needs a server."""
    if replay is not None:
        from warmer.cli import eval_replays
        from warmer.client import Warmer

        for name in _SIMULATION:
            if (source := context.get_parameter_source(name)) and source.name != "DEFAULT":
                raise typer.BadParameter(f"--{name.replace('_', '-')} does not go with --replay.")
        given = [{"ranker": name} for name in ranker or () if name != "auto"]
        given += [parse_json(each, "--setting", {"half_life": 10}) for each in setting or ()]
        settings, sizes = list(map(eval_replays.checked, given)), (searches, rounds, batch_size)
        output.mkdir(parents=True, exist_ok=True)
        with Warmer(url, api_key) as warmer:
            replayed = eval_replays.run(warmer.collection(replay), path, settings, *sizes, seed)
        eval_replays.report(replayed)
        eval_replays.write_csv(replayed, output / "results.csv")
        typer.echo(f"Wrote {output / 'results.csv'}")
        return
    if setting or url:
        raise typer.BadParameter("--setting and --url go with --replay.")
    # These load scikit-learn and Matplotlib, for which other commands should not wait.
    from warmer.cli import eval_results, eval_shoppers
    from warmer.cli.labelled_data import read_folder, read_vectors
    from warmer.learning.distances import DISTANCES
    from warmer.learning.evaluation.local_searcher import Method
    from warmer.learning.evaluation.shoppers import Shop
    from warmer.learning.rankers import RANKERS
    from warmer.learning.strategies import STRATEGIES
    from warmer.media.errors import MediaError

    rankers = _among(RANKERS, ranker or ["auto"], "--ranker")
    strategies = _among(STRATEGIES, strategy or ["auto", "top"], "--strategy")
    (distance_name,) = _among(DISTANCES, [distance or "cosine"], "--distance")
    if path.is_dir() and (distance or class_column):
        raise typer.BadParameter("--distance and --class-column are for a file of vectors.")
    if not path.is_dir() and (preset or model):
        raise typer.BadParameter("--preset and --model are for a folder of media.")
    if not path.is_dir() and precision:
        raise typer.BadParameter("--precision is for a folder of media.")
    if shopper and (strategy or wrong_labels or len(rankers) > 1):
        raise typer.BadParameter("--shopper takes one ranker, and no --strategy or --wrong-labels.")
    methods = [Method(r, s, batch_size) for r in rankers for s in strategies]

    try:
        if path.is_dir():
            labelled = read_folder(path, preset or "classic", model, precision)
        else:
            labelled = read_vectors(path, distance_name, class_column)
        for name, reason in labelled.skipped:
            typer.echo(f"Skipped {name}: {reason}", err=True)
        output.mkdir(parents=True, exist_ok=True)
        if shopper:
            shop = Shop(click_weight, half_life)
            shopping = eval_shoppers.run(labelled, methods[0], shop, rounds, searches, seed)
            eval_shoppers.print_table(shopping)
            eval_shoppers.write_csv(shopping, output / "results.csv")
            eval_shoppers.write_plot(shopping, output / "curves.png")
        else:
            results = eval_results.run(labelled, methods, rounds, searches, wrong_labels, seed)
            eval_results.print_table(results)
            eval_results.write_csv(results, output / "results.csv")
            eval_results.write_plot(results, output / "curves.png")
    except (MediaError, OSError) as error:
        typer.echo(f"Error: {error}", err=True)
        raise typer.Exit(1) from None
    typer.echo(f"Wrote {output / 'results.csv'} and {output / 'curves.png'}")


def _among(known: Collection[str], names: list[str], option: str) -> list[str]:
    for name in names:
        if name not in known:
            message = f"{name!r} is not one of: {', '.join(known)}."
            raise typer.BadParameter(message, param_hint=option)
    return list(dict.fromkeys(names))
