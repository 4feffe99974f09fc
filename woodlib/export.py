"""A method's features as a CSV file, with their labels and folds."""

import numpy as np
import pandas as pd

from woodlib.collection import Collection, load_collection
from woodlib.errors import Unsupported, WoodlibError
from woodlib.evaluation import make_folds, split_faults
from woodlib.features.codebook import BagOfFeatures
from woodlib.files import publishing, write_csv
from woodlib.methods import Method, find_method
from woodlib.parameters import SPLITS, Parameters


def export_features(name: str, parameters: Parameters) -> list[str]:
    """Write the features of `parameters.data` to `parameters.out`. Returns notes."""
    method, out = find_method(name), parameters.out
    assert parameters.data is not None and out is not None
    parts = method.estimator(parameters, 1).get_params().values()
    if any(isinstance(part, BagOfFeatures) for part in parts):
        raise WoodlibError(
            f"The features of {method.name} are counts of codewords, and the codebook is learned "
            "inside each training fold. One table for all folds would let the test images shape "
            f"it. Score it with `woodlib evaluate --method {method.name}`, or write sift-lda."
        )
    if out.is_dir() or out.suffix.lower() != ".csv":
        raise WoodlibError(f"{out} is no CSV file. Give a name that ends in .csv.")
    collection = load_collection(
        parameters.data, family=parameters.family, n_jobs=parameters.n_jobs
    )
    faults = split_faults(collection, parameters, method)
    split = parameters.split or next((one for one in SPLITS if one not in faults), "tiles")
    if split in faults:
        raise Unsupported(f"{collection.source}: {faults[split]}")
    with publishing(out.parent, [out.name]) as draft:
        table, notes = _with_folds(collection, method, parameters.under(split))
        write_csv(table, draft / out.name)
    skipped = [faults["trees"]] if "trees" in faults else []
    summary = f"Wrote {len(table):,} rows to {out}, with the folds of the {split} split."
    return [summary, *skipped, *notes]


def _with_folds(
    collection: Collection, method: Method, parameters: Parameters
) -> tuple[pd.DataFrame, list[str]]:
    features = method.features(collection, parameters)
    rows, notes = features.rows, [*map(str, collection.problems), *features.notes]
    fold = np.full(len(rows), np.nan)
    for number, (_, test) in enumerate(make_folds(rows, str(parameters.split), parameters)):
        fold[test] = number
    if np.isnan(fold).any():
        notes.append("A row without a fold is of a species with nothing to spare: it only trains.")
    if len(features.planes) == 1:
        rows = rows.rename(columns={features.planes[0]: "path"})
    told = {"simulated": collection.simulated, "split": parameters.split}
    columns = [rows.assign(**told, fold=pd.array(fold, "Int64"))]
    for plane, view in features.views.items():
        if view.ndim == 3:
            view = view[:, 0]
            notes.append(f"The perturbed copies that {method.name} also trains on are not written.")
        columns.append(pd.DataFrame(view).add_prefix(f"{plane}_"))
    return pd.concat(columns, axis=1), list(dict.fromkeys(notes))
