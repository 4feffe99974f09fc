"""How the commands' time and memory grow: with images, with species, and with pixels.

The arguments name the methods to time on the large collections: combined by default.
"""

import subprocess
import sys
from pathlib import Path
from timeit import repeat

from harness import empty_cache, manifest, measure

SMALL = {"size": 96, "resolution": 4.0, "trees": 4}
CASES = {
    "2,400 images, 77 species": (800, {"species": 77, "samples": 3, **SMALL}),
    "24,000 images, 77 species": (8000, {"species": 77, "samples": 27, **SMALL}),
    "12,000 images, 500 species": (4000, {"species": 500, "samples": 3, **SMALL}),
}
RAW = {"species": 2, "trees": 2, "samples": 1, "planes": "transverse"}


def python(*arguments: object) -> None:
    subprocess.run([sys.executable, *map(str, arguments)], check=True, capture_output=True)


def evaluate(name: str, data: Path, methods: list[str]) -> None:
    for method in methods:
        command = ["-m", "woodlib", "evaluate", data, "--method", method, "--split", "trees"]
        with empty_cache():
            first, again = measure(python, *command), measure(python, *command)
        print(f"{name:28} {method:8} {first}; again {again.seconds:.1f} s", flush=True)


if __name__ == "__main__":
    for start in (["-c", "pass"], ["-c", "import woodlib"], ["-m", "woodlib", "--help"]):
        seconds = min(repeat(lambda start=start: python(*start), number=1, repeat=5))
        print(f"python {' '.join(start)}: {seconds:.2f} s")
    for name, (samples, shape) in CASES.items():
        evaluate(name, manifest(samples, **shape), sys.argv[1:] or ["combined"])
    raw = manifest(4, size=(4800, 3600), resolution=0.74, **RAW)
    evaluate("4 images of 4800 × 3600", raw, ["lpq-rf", "bof-svm", "texture"])
