"""What only a curator can judge: the findings of `woodlib check --page`."""

from collections.abc import Iterator
from typing import NamedTuple

import pandas as pd

from woodlib.collection import Collection, Problem
from woodlib.collection.problems import counted, warning
from woodlib.errors import Unsupported, some_of
from woodlib.features.table import FeatureTable
from woodlib.methods import METHODS
from woodlib.parallel import run_all
from woodlib.parameters import PLANES, Parameters
from woodlib.screening import quality
from woodlib.screening.suspects import judge_labels, judge_planes

TOPICS = {
    "suspects": "Labels in doubt",
    "ids": "Specimen numbers",
    "files": "Files that go with a species",
    "gaps": "Where another tree would help most",
    "images": "Poor images",
    "copies": "Copies and overlapping fields",
}


class Finding(NamedTuple):
    """One of `TOPICS`, what was found, and the names of the images that show it, by caption."""

    topic: str
    problem: Problem
    pictures: dict[str, list[str]] = {}


def review(collection: Collection, parameters: Parameters | None = None) -> list[Finding]:
    """What a curator should look at, worst first within each topic. It costs a training run."""
    parameters = (parameters or Parameters()).but(augment="whole")
    if not len(collection):
        return []
    found = [*_copies(collection), *_ids(collection), *_files(collection)]
    try:
        if len(collection.species) < 2 or not set(collection.table["plane"]) <= set(PLANES):
            raise Unsupported("Mend the errors first.")
        features = METHODS["texture"].features(collection, parameters)
    except Unsupported as cause:
        note = warning(collection.source, f"Labels and images could not be judged. {cause}")
        found.append(Finding("suspects", note))
    else:
        judged = judge_labels(features, parameters)
        found += [*_suspects(collection, judged), *_gaps(collection, judged)]
        found += _images(collection, features, parameters)
    return sorted(found, key=lambda one: [*TOPICS].index(one.topic))


def _suspects(collection: Collection, judged: pd.DataFrame) -> Iterator[Finding]:
    if judged["doubt"].isna().all():
        cause = "No label can be judged, as no species has a second tree or sample."
        yield Finding("suspects", warning(collection.source, cause))
    for one in judged[judged["doubt"] > 1].itertuples():
        unit = f"Tree {one.tree}" if collection.has_trees else f"Sample {one.sample}"
        is_alone = pd.isna(one.right)
        looks = (
            f", its only one, looks as much like {one.rival} as that species' own do"
            if is_alone
            else f" looks more like {one.rival} than like its own species"
        )
        cause = f"{unit} of {one.species}{looks} (doubt {one.doubt:.2f})"
        plane = collection.table.loc[collection.table["name"] == one.images[0], "plane"].iloc[0]
        alike = collection.table[collection.table["plane"] == plane]
        theirs = alike["name"].isin(one.images)
        pictures = {
            f"{unit}, as {one.species}": alike[theirs],
            f"Other {one.species}": alike[~theirs & (alike["species"] == one.species)],
            one.rival: alike[alike["species"] == one.rival],
        }
        yield Finding(
            "suspects",
            warning(one.images[0], f"{cause}. Check its label."),
            {caption: _spread(some) for caption, some in pictures.items() if len(some)},
        )


def _spread(images: pd.DataFrame) -> list[str]:
    return images["name"].tolist()[:: max(1, len(images) - 1)]


def _images(
    collection: Collection, features: FeatureTable, parameters: Parameters
) -> Iterator[Finding]:
    images = collection.table.set_index("name").loc[list(features.images)]
    planned = list(features.images.values())
    measured = run_all(quality.measure, planned, parameters.n_jobs, "Judging images", threads=True)
    images = images.join(pd.DataFrame(measured, images.index)).sort_values("sharpness")
    said = {
        name: f"It is given as {images.at[name, 'plane']}, but looks {looks}. Check its plane."
        for name, looks in judge_planes(features, parameters).items()
    }
    for name, fault in quality.faults(images).items():
        if fault:
            said[name] = f"It looks {fault}. Take it again, or leave it out."
    for name, message in said.items():
        yield Finding("images", warning(name, message), {images.at[name, "species"]: [name]})


def _copies(collection: Collection) -> Iterator[Finding]:
    images = collection.table.set_index("name")
    tree = (images["species"] + (", " + images["tree"]).fillna("")).to_dict()
    for one, other in collection.copies:
        pictures = {tree[one]: [one]}
        pictures.setdefault(tree[other], []).append(other)
        yield Finding("copies", warning(one, f"It shows the same wood as {other}."), pictures)


def _ids(collection: Collection) -> Iterator[Finding]:
    images = collection.table.dropna(subset="tree")
    trees = images.drop_duplicates(["species", "tree"])
    shared = trees[trees.duplicated("tree", keep=False)]
    # Where trees are numbered within each species, most numbers recur.
    if 2 * len(shared) <= len(trees) and 4 * shared["tree"].nunique() <= trees["tree"].nunique():
        for tree, some in shared.groupby("tree"):
            cause = f"The specimen number {tree} stands under {' and '.join(some['species'])}"
            problem = warning(some["name"].iloc[0], f"{cause}, unlike the others. Check them.")
            yield Finding("ids", problem, {row.species: [row.name] for row in some.itertuples()})
    if len(images) == len(trees) > 2 * trees["species"].nunique():
        cause = "Every image has a tree id of its own. If those number the images and not the trees"
        yield Finding("ids", warning(collection.source, f"{cause}, every score is optimistic."))


def _files(collection: Collection) -> Iterator[Finding]:
    traits = quality.file_traits(collection.table)
    for plane, images in collection.table.groupby("plane"):
        for trait, values in traits.loc[images.index].items():
            shares = pd.crosstab(images["species"], values, normalize="index")
            # Nearly all of one species' files have it, and hardly any of another's.
            telling = shares.loc[:, (shares.max() >= 0.8) & (shares.min() <= 0.2)]
            if len(telling.columns):
                groups = (
                    f"{value} for {some_of(share.index[share >= 0.8], most=3)}"
                    for value, share in sorted(telling.items(), key=lambda item: item[1].sum())
                )
                cause = f"The {trait} of the {plane} images goes with species: {'; '.join(groups)}."
                remedy = "Its traces can flatter a score. Export all images alike."
                yield Finding("files", warning(collection.source, f"{cause} {remedy}"))


def _gaps(collection: Collection, judged: pd.DataFrame) -> Iterator[Finding]:
    if not collection.has_trees:
        return
    species = judged.groupby("species")["right"].agg(["size", "mean"])
    # A further tree mends a share of the errors, and a smaller share the more trees there are.
    species["gain"] = (1 - species["mean"].fillna(0)) / species["size"]
    best = species[species["gain"] > 0].sort_values("gain", ascending=False, kind="stable")
    if len(best):
        scores = best["mean"].map("{:.0%} right".format).where(best["size"] > 1, "untested")
        each = (
            f"{name} ({counted(n, 'tree')}, {scores[name]})" for name, n in best["size"].items()
        )
        cause = f"Another tree would help most in {some_of(each, most=20)}."
        yield Finding("gaps", warning(collection.source, cause))
