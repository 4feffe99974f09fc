"""Writing a simulated collection: its images, their manifest, and the truth about each tree."""

import os
import shutil
import uuid
from dataclasses import asdict, dataclass
from functools import partial
from numbers import Integral, Real
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import pandas as pd
from filelock import FileLock

from woodlib import cache
from woodlib.errors import WoodlibError, some_of
from woodlib.files import altered, publishing, write_csv
from woodlib.parallel import run_all
from woodlib.parameters import PLANES, Parameters
from woodlib.simulate.chance import stream
from woodlib.simulate.masks import write_mask
from woodlib.simulate.names import species_name
from woodlib.simulate.section import RESOLUTION, SIZE, Size, checked_size, draw_section
from woodlib.simulate.slide import Slide, random_slide
from woodlib.simulate.traits import SAMPLE_VARIATION, Traits, species_traits, vary

MOST_IMAGES = 200_000
MOST_VARIATION = 4
_WRITTEN = ("anatomy.csv", "images", "manifest.csv")  # they arrive in this order
_JPEG = [
    *(cv2.IMWRITE_JPEG_QUALITY, 95),
    *(cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444),
]


@dataclass(frozen=True)
class _Options:
    species: int = 12
    trees: int = 4
    samples: int = 3
    size: Size = SIZE
    resolution: float = RESOLUTION
    tree_variation: float = 1.0
    slide_variation: float = 1.0
    planes: tuple[str, ...] = PLANES
    masks: bool = True
    seed: int = 0


class _Tree(NamedTuple):
    species: int
    number: int
    traits: Traits
    slide: Slide


def simulate(
    folder: str | os.PathLike[str],
    *,
    species: int = _Options.species,
    trees: int = _Options.trees,
    samples: int = _Options.samples,
    size: Size = SIZE,
    resolution: float = RESOLUTION,
    tree_variation: float = 1.0,
    slide_variation: float = 1.0,
    planes: tuple[str, ...] | list[str] | str = PLANES,
    masks: bool = False,
    seed: int = 0,
    n_jobs: int = -1,
) -> Path:
    """Write a simulated collection into `folder`, and return the path of its manifest.

    Each species has `trees` trees of `samples` samples, except that the last of three or more
    has a single tree. Asking for more of anything adds images and changes none. The folder
    must be new, empty, or hold only an earlier simulation, which is replaced.
    """
    options = _checked(
        species=species,
        trees=trees,
        samples=samples,
        size=size,
        resolution=resolution,
        tree_variation=tree_variation,
        slide_variation=slide_variation,
        planes=planes,
        masks=masks,
        seed=seed,
    )
    return _write(Path(folder).expanduser(), options, Parameters(n_jobs=n_jobs).n_jobs)


def simulated_collection(*, n_jobs: int = -1, **options: Any) -> Path:
    """The folder of a simulated collection in the cache, which is drawn on first use.

    It takes the options of `simulate`, but has masks unless you say `masks=False`.
    """
    checked, n_jobs = _checked(**options), Parameters(n_jobs=n_jobs).n_jobs
    # With the simulator edited, there is no entry that another run could trust.
    unshared = cache.folder() / "simulated" / uuid.uuid4().hex
    folder = cache.entry("simulated", _write, repr(checked)) or unshared

    def whole() -> bool:
        return (folder / "manifest.csv").exists() and not any(altered(folder, _WRITTEN))

    if not whole():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(folder.with_suffix(".lock")):
            if not whole():
                shutil.rmtree(folder, ignore_errors=True)
                _write(folder, checked, n_jobs)
    return folder


def _checked(**given: Any) -> _Options:
    """The options in one form, so that equal requests share a place in the cache."""
    values = asdict(_Options(**given))
    for name in ("species", "trees", "samples"):
        if not isinstance(values[name], Integral) or values[name] < 1:
            raise WoodlibError(f"{name} cannot be {values[name]!r}. Give a whole number from 1.")
        values[name] = int(values[name])
    for name in ("tree_variation", "slide_variation"):
        if not isinstance(values[name], Real) or not 0 <= float(values[name]) <= MOST_VARIATION:
            raise WoodlibError(
                f"{name} cannot be {values[name]!r}. Give a number from 0 to {MOST_VARIATION}, "
                "where 1 is the usual amount."
            )
        values[name] = float(values[name])
    shared = Parameters(seed=values["seed"], planes=values["planes"])
    values |= {
        "size": checked_size(values["size"], values["resolution"]),
        "resolution": float(values["resolution"]),
        "planes": shared.planes or PLANES,
        "masks": bool(values["masks"]),
        "seed": shared.seed,
    }
    images = values["species"] * values["trees"] * values["samples"] * len(values["planes"])
    if images > MOST_IMAGES:
        raise WoodlibError(
            f"That would be about {images:,} images, and the limit is {MOST_IMAGES:,}. "
            "Ask for fewer species, trees or samples."
        )
    return _Options(**values)


def _write(folder: Path, options: _Options, n_jobs: int) -> Path:
    _refuse_other_files(folder)
    trees = _grow(options)
    tasks = [
        (tree, sample, plane)
        for tree in trees
        for sample in range(options.samples)
        for plane in options.planes
    ]
    with publishing(folder, _WRITTEN) as draft:
        draw = partial(_write_image, draft, options)
        rows = run_all(draw, tasks, n_jobs, "Drawing simulated wood", threads=True)
        truth = [_labels(tree) | asdict(tree.traits) | asdict(tree.slide) for tree in trees]
        write_csv(pd.DataFrame(truth).round(3), draft / "anatomy.csv")
        write_csv(pd.DataFrame(rows), draft / "manifest.csv")
        _refuse_other_files(folder)
        # If we are killed among the renames, no old manifest may describe the new images.
        (folder / "manifest.csv").unlink(missing_ok=True)
    return folder / "manifest.csv"


def _refuse_other_files(folder: Path) -> None:
    if not folder.is_dir():
        return
    others = [
        entry.name
        for entry in folder.iterdir()
        if entry.name not in (*_WRITTEN, ".DS_Store") and not entry.name.startswith(".woodlib-")
    ]
    if others := others or altered(folder, _WRITTEN)[0]:
        raise WoodlibError(
            f"{folder} holds {some_of(sorted(others), 5)}, which the simulator did not write or "
            "which changed since. Give a new or empty folder."
        )


def _grow(options: _Options) -> list[_Tree]:
    trees = []
    for species in range(options.species):
        kind = species_traits(species, options.seed)
        alone = species == options.species - 1 and options.species >= 3
        for number in range(1 if alone else options.trees):
            of_tree, of_slide = (
                stream(options.seed, s, species, number) for s in ("tree", "slide")
            )
            traits = vary(kind, of_tree, options.tree_variation)
            slide = random_slide(of_slide, options.slide_variation)
            trees.append(_Tree(species, number, traits, slide))
    return trees


def _labels(tree: _Tree) -> dict[str, Any]:
    return species_name(tree.species)._asdict() | {"tree": f"t{tree.number + 1}"}


def _write_image(folder: Path, options: _Options, task: tuple[_Tree, int, str]) -> dict[str, Any]:
    """Draw and save one image, and return its row of the manifest."""
    tree, sample, plane = task
    place = (tree.species, tree.number, sample)
    image, mask = draw_section(
        vary(tree.traits, stream(options.seed, "sample", *place), SAMPLE_VARIATION),
        plane,
        size=options.size,
        resolution=options.resolution,
        slide=tree.slide,
        seed=stream(options.seed, "image", *place, PLANES.index(plane)),
    )
    row = _labels(tree) | {"sample": f"s{sample + 1}", "plane": plane}
    name = "images/{species}/{tree}/{sample}_{plane}.jpg".format(**row).replace(" ", "_")
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    encoded = cv2.imencode(".jpg", cv2.cvtColor(image, cv2.COLOR_RGB2BGR), _JPEG)[1]
    path.write_bytes(encoded.tobytes())
    if options.masks:
        write_mask(mask, path)
    return {"path": name, **row, "um_per_px": options.resolution, "simulated": "true"}
