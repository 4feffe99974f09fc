"""`deep` against two passes at 324 pixels: python benchmarks/deep.py DATA [DATA...]."""

import sys
import time
from dataclasses import replace
from functools import partial

from harness import empty_cache

from woodlib import Parameters, load_collection
from woodlib.evaluation import difference, evaluate
from woodlib.features import deep
from woodlib.features.extraction import Extractor
from woodlib.methods import METHODS, texture_extractor


def both_ends(parameters: Parameters) -> Extractor:
    describe = partial(deep.both_ends, network=deep.identity())
    return replace(texture_extractor(parameters), describe=describe, frees_gil=True)


if __name__ == "__main__":
    methods = METHODS["deep"], replace(METHODS["deep"], extractor=both_ends)
    collections = list(map(load_collection, sys.argv[1:]))
    deep.deep(collections[0].sources()[0].read(), network=deep.identity())  # loads the network
    with empty_cache():
        seconds = []
        for method in methods:
            start = time.perf_counter()
            method.features(collections[0], Parameters())
            seconds.append((time.perf_counter() - start) / len(collections[0]))
        print("{:.3f} s an image against {:.3f} s".format(*seconds), end=": ")
        print(f"{seconds[1] / seconds[0]:.1f}× as fast")
        for collection in collections:
            one, both = (evaluate(collection, method, "trees") for method in methods)
            points, (low, high) = difference(one, both)
            print(
                f"{collection}: {one.accuracy:.3f} against {both.accuracy:.3f} on unseen trees, "
                f"{points:+.1f} points ({low:+.1f} to {high:+.1f})"
            )
