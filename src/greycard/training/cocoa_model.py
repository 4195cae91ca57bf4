"""From data sets and tables to a trained COCOA model, ready to save."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch

from greycard.datasets.dataset import Dataset
from greycard.datasets.inputs import VALIDATION, InputsTable, input_name
from greycard.errors import InputError, ModelError
from greycard.estimators import cocoa
from greycard.estimators.model_file import Model, numbered
from greycard.estimators.own_function import names_a_function, trust
from greycard.models.cocoa import Member, member_graph, network_of
from greycard.models.saving import load_weights, weights_of
from greycard.training import selection
from greycard.training.cocoa import Recipe, Run, fit, papers_recipe, recipe_for
from greycard.training.cocoa_data import training_table
from greycard.training.options import Options
from greycard.types import Progress

_FINE_TUNING_RATE = 0.3


def _runs(table: InputsTable, members: int, seed: int) -> list[Run]:
    """The table's own validation split if it has one; otherwise each member draws its own."""
    rows, held, rng = np.arange(len(table)), table.splits == VALIDATION, np.random.default_rng(seed)
    if 0 < held.sum() < len(rows):
        return [Run(rows[~held], rows[held])] * members
    return [Run.holding_out(rows, rng) for _ in range(members)]


def _input_names(options: Options, tables: Sequence[InputsTable]) -> Sequence[str]:
    """What to fuse or, with `select`, what to choose from."""
    if options.inputs:
        own = [name for name in options.inputs if names_a_function(name) and not tables]
        for name in own:
            trust(name)
        return [name if name in own else input_name(name) for name in options.inputs]
    usual = cocoa.default_inputs(options.method)
    if tables and (options.select or not set(usual) <= set(tables[0].inputs)):
        return tables[0].inputs
    return selection.POOL if options.select else usual


def _recipe(options: Options, table: InputsTable, *, common_space: bool) -> Recipe:
    recipe = recipe_for(options.method, common_space=common_space)
    if options.recipe == "paper":
        recipe = papers_recipe(options.method, len(_runs(table, 1, options.seed)[0].train))
    recipe = replace(recipe, steps=options.steps or recipe.steps, members=options.members or recipe.members)
    if options.init is None:
        return recipe
    return replace(recipe, rate=recipe.rate * _FINE_TUNING_RATE, members=len(options.init.members), whiten=0)


def train_cocoa(data: Sequence[Dataset | InputsTable], options: Options, progress: Progress) -> Model:
    datasets, tables = [d for d in data if isinstance(d, Dataset)], [d for d in data if isinstance(d, InputsTable)]
    method, init = options.method, options.init
    names = _input_names(options, tables)
    common = bool(datasets) or options.portable
    if init is not None:
        names, common = init.settings["inputs"], init.settings["common_space"]
        if datasets and not common:
            raise ModelError("this model was trained on a table of estimates, and can be fine-tuned only on one")
    table = training_table(method, datasets, tables, names, common_space=common, progress=progress)
    if not len(table):
        raise InputError("there is nothing to train on: every row is in the test split")
    errors = selection.select(table, options.select, options.seed, progress) if options.select else {}
    if errors:
        names, table = list(errors), table.select(list(errors))

    recipe = _recipe(options, table, common_space=common)
    torch.manual_seed(options.seed)
    network = network_of(method, recipe.members, len(names), init.settings["widths"] if init else None)
    if init is not None:
        stacked = {name: np.concatenate([member[name] for member in init.members]) for name in init.members[0]}
        load_weights(Member(network), stacked)
    fit(network, table, _runs(table, recipe.members, options.seed), recipe, options.seed, progress)

    stacked = weights_of(Member(network))
    weights = numbered({name: values[[index]] for name, values in stacked.items()} for index in range(recipe.members))
    frames = cocoa.WINDOW if method in cocoa.VIDEO else 1
    settings = {"inputs": list(names), "members": recipe.members, "common_space": common}
    if errors:
        settings["selection"] = list(errors.values())
    shapes = {"frames": frames, "widths": network.widths}
    return Model(method, weights, settings | shapes, graph=member_graph(method, len(names), frames, network.widths))
