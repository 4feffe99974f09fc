"""Each command from the start of its process, on a small and a large collection.

The wood is of a seed, a size and a scale that nothing else in the project uses.
"""

import shutil
import sys

from harness import empty_cache, manifest, measure
from scale import python

SHAPE = {"trees": 5, "size": (640, 480), "resolution": 4.5, "planes": "transverse", "seed": 17}
SIZES = {40: {"species": 5, "samples": 2}, 1000: {"species": 30, "samples": 7}}


def commands(count: int) -> dict[str, list]:
    data = manifest(count, **SHAPE, **SIZES[count])
    files = data.with_name("files.csv")  # without tree ids, each file is a specimen
    files.write_text("\n".join(line.split(",")[0] for line in data.read_text().splitlines()))
    model, place = data.with_name("model.zip"), data.with_name
    return {
        "measure": [data, "--out", place("measured")],
        "check": [data, "--page", place("audit.html")],
        "features": [data, "--method", "combined", "--out", place("features.csv")],
        "evaluate": [data],
        "train": [data, "--out", model],
        "identify": [model, files, "--out", place("answers.csv")],
    }


if __name__ == "__main__":
    for count in map(int, sys.argv[1:] or SIZES):
        for name, arguments in commands(count).items():
            command = ["-m", "woodlib", name, *arguments]
            with empty_cache():
                first, again = measure(python, *command), measure(python, *command)
            print(f"{count:5} images {name:9} {first}; again {again.seconds:.1f} s", flush=True)
        shutil.rmtree(arguments[0].parent)
