"""``massclass train`` and ``massclass evaluate``."""

from __future__ import annotations

import re
from argparse import ArgumentParser, Namespace
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from astropy.table import Table

from ..errors import MassclassError
from . import options as shared

if TYPE_CHECKING:
    from ..evaluation.scores import Evaluation

_EXPERIMENTS = (
    "colours", "availability", "resampling", "correlations", "missing-data", "permutation-importance",
    "drop-importance", "learning-curve",
)  # fmt: skip
_RECIPES = "massive (the default), massive-paper, sdss or sdss-paper"


def add_commands(commands: shared.Commands) -> None:
    """Add the two commands."""
    parser = shared.add_command(commands, "train", _train)
    _add_sample(parser)
    shared.add_output(parser, "the model file to write", check=None)
    parser.add_argument("--recipe", default="massive", help=_RECIPES)
    parser.add_argument("--start-from", metavar="MODEL", help="add the stars to massive, or to a model started from it")
    parser.add_argument("--credit", default="", help="whose data these are, for the model card")
    shared.add_sightline(parser)

    parser = shared.add_command(commands, "evaluate", _evaluate)
    _add_sample(parser)
    shared.add_output(parser, "also write an HTML page", required=False, check=shared.page_name)
    parser.add_argument("--recipe", action="append", help=f"{_RECIPES}; repeat it to compare on the same folds")
    parser.add_argument("--start-from", metavar="MODEL", help="measure whether adding the stars to massive helps")
    shared.add_model(parser, None)
    parser.add_argument("--folds", type=int, default=5, help="default: 5")
    parser.add_argument("--repeats", type=int, help="default: 5 for massive stars; 1 for SDSS and --start-from")
    parser.add_argument("--jobs", type=int, default=-1, help="processes (default: one on each core)")
    parser.add_argument(
        "--experiment", action="append", default=[], choices=(*_EXPERIMENTS, "all"), help="may be repeated"
    )
    parser.add_argument(
        "--grid", metavar="KEY=A,B", type=shared.pair, action="append", default=[],
        help="try these values of a setting: once for a validation curve, repeated for a grid search",
    )  # fmt: skip
    parser.add_argument(
        "--leave-one-out",
        metavar="COL",
        nargs="?",
        const="",
        help="test on each galaxy, or each group in COL, after training on the rest",
    )
    parser.add_argument(
        "--paper-grid", action="store_true", help="score sdss-paper for every pattern, balance and test set"
    )


def _add_sample(parser: ArgumentParser) -> None:
    shared.add_input(parser)
    parser.add_argument("--label", metavar="COL", required=True, help="the column of classes, groups or spectral types")
    shared.add_columns(parser)
    parser.add_argument("--seed", type=int, default=0, help="default: 0")
    parser.add_argument(
        "--classes",
        metavar="A,B",
        type=lambda text: [name.strip() for name in text.split(",")],
        help="use only these classes",
    )
    parser.add_argument(
        "--enrich",
        metavar="CLASS=FILE",
        type=shared.pair,
        action="append",
        default=[],
        help="outside examples of a class",
    )
    parser.add_argument(
        "--set", metavar="KEY=VALUE", type=shared.pair, action="append", default=[],
        help="a setting of the recipe, such as pattern=7 or balance=smote; may be repeated",
    )  # fmt: skip
    shared.add_quiet(parser)


def _settings(options: Namespace) -> dict[str, Any]:
    for key, _ in options.set:
        if key in {*vars(options), "columns"}:
            raise MassclassError(f"{key} is no setting of a recipe, but has an option of its own. See --help.")
    return {key: shared.literal(value) for key, value in options.set}


def _arguments(options: Namespace) -> dict[str, Any]:
    enrich = {name: shared.read_other(options, path) for name, path in options.enrich}
    return (
        _settings(options)
        | shared.picked(options, "seed", *shared.READING, "distance", "ebv", "classes", "quiet")
        | {"enrich": enrich}
    )


def _train(options: Namespace) -> None:
    """Train a model on a labelled table."""
    from ..training.fit import train

    model = train(
        shared.read_input(options),
        options.label,
        options.recipe,
        **shared.picked(options, "credit", "start_from"),
        **_arguments(options),
    )
    model.save(options.output, options.overwrite)
    stars = model.card["training"]["stars"]
    measured = "whether yours help, with --start-from" if options.start_from else "the recipe"
    print(f"Wrote {options.output}, trained on {stars:,} stars. 'massclass evaluate' measures {measured}.")


def _evaluate(options: Namespace) -> None:
    """Cross-validate recipes on a labelled table, or its stars added to massive; or score a saved --model."""
    from ..evaluation.added_stars import before_and_after, verdict
    from ..evaluation.evaluate import evaluate
    from ..evaluation.sdss_grid import sdss_grid

    table = shared.read_input(options)
    results: list[Evaluation] = []
    experiments: list[Table] = []
    needs_training = options.experiment or options.grid or options.leave_one_out is not None
    names_a_recipe = options.recipe or options.set or options.enrich or options.classes or options.paper_grid
    if options.start_from is not None:
        if needs_training or names_a_recipe or options.model is not None:
            raise MassclassError("--start-from takes no --model, no recipe or its settings, and no experiment.")
        names = ("folds", "repeats", "jobs", "quiet", *shared.READING, "distance", "ebv")
        arguments = shared.picked(options, *names)
        results = before_and_after(table, options.label, options.start_from, options.seed, options.priors, arguments)
    elif options.model is not None:
        if needs_training or names_a_recipe:
            raise MassclassError(
                "--model is scored as it is. Recipes, their settings and the experiments need training."
            )
        results = [
            evaluate(
                table,
                options.label,
                **shared.picked(options, "model", "priors", *shared.READING, "distance", "ebv"),
            )
        ]
    elif options.paper_grid:
        has_more = options.enrich or options.priors or options.repeats or options.folds != 5
        if needs_training or has_more or options.recipe not in (None, ["sdss-paper"]):
            raise MassclassError(
                "--paper-grid runs the recipe sdss-paper on the paper's own test sets: it takes no other recipe or "
                "experiment, nor --folds, --repeats, --priors or --enrich."
            )
        grid = sdss_grid(
            table,
            options.label,
            **shared.picked(options, "seed", *shared.READING, "classes", "quiet"),
            **_settings(options),
        )
        experiments = [grid, grid.meta["correlations"]]
    else:
        results, experiments = _study(table, options)

    _print_scores(results)
    if options.start_from is not None:
        print(f"\n{verdict(*results)}")
    for experiment in experiments:
        _print_experiment(experiment)
    if options.output:
        from ..report.evaluation import write_evaluation_report

        write_evaluation_report(
            results, options.output, experiments, f"Evaluation on {Path(options.input).name}", options.overwrite
        )
        print(f"Wrote {options.output}.")


def _print_scores(results: list[Evaluation]) -> None:
    from ..evaluation.scores import side_by_side, with_scatter

    for result in results:
        print(f"\n{result.name}: {result.method}")
        shared.show(with_scatter(result.per_class()))
        if result.members:
            print("\nRecall of each member")
            shared.show(with_scatter(result.recall_table()))
    if results:
        print()
        shared.show(side_by_side(results))


def _print_experiment(table: Table) -> None:
    from ..evaluation.scores import with_scatter

    name = table.meta["experiment"]
    if name != "colours":  # which has a row for each star
        print(f"\n{name.replace('_', ' ').capitalize()} {table.meta.get('recipe', '')}")
        shared.show(with_scatter(table))
    if best := table.meta.get("best"):
        print("Best:", *(f"--set '{key}={value}'" for key, value in best.items()))


def _study(table: Table, options: Namespace) -> tuple[list[Evaluation], list[Table]]:
    from ..evaluation.evaluate import on_same_folds
    from ..evaluation.study import Study

    arguments = _arguments(options) | shared.picked(options, "folds", "repeats", "jobs")
    studies = [
        Study(table, options.label, recipe, **arguments) for recipe in dict.fromkeys(options.recipe or ["massive"])
    ]
    grid = {
        key: [shared.literal(v.strip()) for v in re.findall(r"(?:\([^)]*\)|[^,])+", values)]
        for key, values in options.grid
    }
    results, experiments = [], []
    for study in on_same_folds(studies) if len(studies) > 1 else studies:
        names = _EXPERIMENTS if "all" in options.experiment else dict.fromkeys(options.experiment)
        tables = [study.grid_search(grid)] if grid else []
        tables += [getattr(study, name.replace("-", "_"))() for name in names]
        if options.leave_one_out is None:
            results.append(study.cross_validate(options.priors))
        else:
            tested = study.leave_one_out(options.leave_one_out or None, options.priors)
            results += [replace(result, name=f"{result.name} on {group}") for group, result in tested.items()]
        for found in tables:
            found.meta["recipe"] = study.sample.recipe.name
        experiments += tables
    return results, experiments
