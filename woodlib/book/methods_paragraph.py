"""A paper's paragraph on methods, from what the chapters of a build really scored."""

import json
from collections.abc import Iterable
from importlib.metadata import version
from pathlib import Path
from typing import Any

from woodlib.book.page import Page
from woodlib.book.text import plural
from woodlib.collection import Collection
from woodlib.evaluation import BOOTSTRAP_DRAWS, Predictions
from woodlib.files import atomic
from woodlib.parameters import SPLITS, Parameters

_FEATURES = {
    "lpq": "local phase quantization with a window of {lpq_window} pixels "
    "(Ojansivu and Heikkilä 2008)",
    "sift": "SIFT descriptors (Lowe 2004), used as by Hwang et al. (2020)",
    "texture": "woodlib's texture features, which include local phase quantization at three "
    "scales (Ojansivu and Heikkilä 2008)",
    "anatomy": "automatic measurements of vessels",
    "deep": "the pretrained network facebook/dinov2-small",
}
# By the name of a class. Any other estimator is given as Python prints it.
_MODELS = {
    "VoteForest": "a random forest (Breiman 2001) of size {forest_size} with max_features = "
    "{max_features}",
    "MultiViewRandomForest": "a multi-view random forest (Rosa da Silva et al. 2022) of size "
    "{forest_size} with stacking = {stacking}",
    "BagOfFeatures": "counts of {codebook_size} codewords (Sivic and Zisserman 2003)",
    "CostSensitive": "{estimator}, deciding by least expected cost (Zhou and Liu 2006)",
    "Tuned": "{estimator}, tuned on inner folds",
    "StandardScaler": "standardisation",
    "KNeighborsClassifier": "k nearest neighbours",
    "RbfSvm": "a support vector machine with an RBF kernel",
    "LinearDiscriminantAnalysis": "linear discriminant analysis",
    "Combined": "the distances of {texture} on texture, plus up to {weight} times those of "
    "{anatomy} on anatomy",
    "Discriminant": "linear discriminant analysis with a shrinkage of {shrinkage}",
}
_SPLITS = {
    "trees": "whole {groups} were held out, {k_trees} of each species at a time, in {folds} folds "
    "(Rosa da Silva et al. 2022)",
    "samples": "whole samples were dealt into {folds} stratified folds, which is optimistic, as "
    "one {group} may be on both sides",
    "tiles": "tiles were dealt into {folds} stratified folds, which is very optimistic, as parts "
    "of one image may be on both sides",
}
REFERENCES = {
    "Breiman 2001": "Breiman L (2001). Random forests. Machine Learning 45, 5–32.",
    "Hwang et al.": "Hwang SW, Kobayashi K, Sugiyama J (2020). Evaluation of a model using local "
    "features and a codebook for wood identification. IOP Conference Series: Earth and "
    "Environmental Science.",
    "Lowe 2004": "Lowe DG (2004). International Journal of Computer Vision 60, 91–110.",
    "Ojansivu and": "Ojansivu V, Heikkilä J (2008). Blur insensitive texture classification using "
    "local phase quantization. Image and Signal Processing, 236–243.",
    "Rosa da Silva": "Rosa da Silva N, Deklerck V, Baetens JM, Van den Bulcke J, De Ridder M, "
    "Rousseau M, Bruno OM, Beeckman H, Van Acker J, De Baets B, Verwaeren J (2022). Improved wood "
    "species identification based on multi-view imagery of the three anatomical planes. Plant "
    "Methods. doi:10.1186/s13007-022-00910-1.",
    "Sivic and": "Sivic J, Zisserman A (2003). ICCV '03, 1470–1477.",
    "Zhou and": "Zhou ZH, Liu XY (2006). Training cost-sensitive neural networks with methods "
    "addressing the class imbalance problem. IEEE Transactions on Knowledge and Data Engineering "
    "18, 63–77.",
}


def record_methods(page: Page, results: Iterable[Predictions], *features: str) -> None:
    """Save how `results` were made, for the build's paragraph. `features` are as "lpq"."""
    runs = [
        {
            "features": [_FEATURES.get(name, name) for name in features],
            "model": _model(one.estimator),
            "split": one.split,
            "folds": one.table["fold"].nunique(),
            "tiling": one.augment,
            "resolution": [scale for scale in one.resolution.values() if scale],
            "tested": sorted(set(one.table["species"])),
        }
        for one in results
    ]
    if page.parameters.out:
        with atomic(page.parameters.out / "predictions" / page.name / "methods.json") as draft:
            draft.write_text(json.dumps(runs), "utf-8")


def methods_paragraph(out: Path, collection: Collection, parameters: Parameters) -> str:
    """The paragraph and its references as plain text, for the chapters that saved under `out`."""
    files = sorted(out.glob("predictions/*/methods.json"))
    runs = [run for file in files for run in json.loads(file.read_text("utf-8"))]
    group, groups = parameters.group_name, plural(parameters.group_name)
    trees = len(collection.table[["species", "tree"]].drop_duplicates())
    sentences = [
        f"We used {len(collection):,} {'simulated ' * collection.simulated}images "
        f"({_listed(collection.planes)}) of {len(collection.species)} species"
        + (f" from {trees} {groups}." if collection.has_trees else f", without {group} ids.")
    ]
    if collection.simulated:
        sentences.append("Simulated wood is no evidence about real wood.")
    if runs:
        chapters = _listed(file.parent.name.partition("_")[0].lstrip("0") for file in files)
        noun = "chapters" if len(files) > 1 else "chapter"
        sentences.append(f"We followed {noun} {chapters} of woodlib's book.")
        sentences += _on_scores(runs, collection, parameters)
    else:
        sentences.append("No chapter of this build recorded a score.")
    tools = (f"{name} {version(name)}" for name in ("woodlib", "scikit-learn", "numpy"))
    sentences.append(f"We ran {_listed(tools)}, with the seed {parameters.seed}.")
    paragraph = " ".join(sentences)
    cited = [reference for mark, reference in REFERENCES.items() if mark in paragraph]
    return "\n\n".join([paragraph, *["References"] * bool(cited), *cited]) + "\n"


def _on_scores(
    runs: list[dict[str, Any]], collection: Collection, parameters: Parameters
) -> list[str]:
    words = vars(parameters) | {"group": parameters.group_name}
    words["groups"] = plural(parameters.group_name)
    scales = [f"{um:g}" for um in sorted({um for run in runs for um in run["resolution"]})]
    scale = f"at {_listed(scales, 'or')} µm/px" if scales else "at an unknown resolution"
    margins = ", ".join(f"{margin:g}" for margin in parameters.crop or ())
    marked = parameters.crop is None and collection.table["margins"].map(any).any()
    features = (name.format_map(words) for run in runs for name in run["features"])
    sentences = [
        "Images were turned grey, "
        + (f"cropped (top, bottom, left, right: {margins}), " if margins else "")
        + ("cropped to leave out scale bars, labels and borders, " if marked else "")
        + f"stretched to saturate 1% at each end, and worked {scale}, with the tiling "
        f"{_listed((run['tiling'] for run in runs), 'or')}.",
        f"The features were: {'; '.join(dict.fromkeys(features))}.",
        f"The models were: {'; '.join(dict.fromkeys(run['model'] for run in runs))}.",
        "All that a model learns was learned inside each training fold.",
    ]
    for split in SPLITS:
        if some := [run for run in runs if run["split"] == split]:
            folds = _listed(map(str, sorted(run["folds"] for run in some)), "or")
            how = _SPLITS[split].format_map(words | {"folds": folds})
            sentences.append(f"Under the {split} split, {how}.")
            tested = {name for run in some for name in run["tested"]}
            if untested := [name for name in collection.species if name not in tested]:
                sentences.append(f"It gave no score for {_listed(untested)}.")
    units = words["groups"] if collection.has_trees else "samples"
    return sentences + [
        "Accuracy pools the predictions of all folds, and its 95% interval comes from "
        f"{BOOTSTRAP_DRAWS:,} bootstrap draws of whole {units}."
    ]


def _model(estimator: Any) -> str:
    if steps := getattr(estimator, "steps", None):
        return ", then ".join(_model(step) for _, step in steps)
    if (words := _MODELS.get(type(estimator).__name__)) is None:
        return " ".join(repr(estimator).split())
    settings = estimator.get_params(deep=False)
    inner = {name: _model(part) for name, part in settings.items() if hasattr(part, "fit")}
    return words.format_map(settings | inner)


def _listed(items: Iterable[str], last: str = "and") -> str:
    *most, final = dict.fromkeys(items)
    return f"{', '.join(most)} {last} {final}" if most else final
