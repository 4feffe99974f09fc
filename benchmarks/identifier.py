"""`woodlib train` on 500 images of 1000 × 1000, and `woodlib identify`, each from process start."""

import subprocess
import sys
import time

import pandas as pd
from harness import empty_cache, manifest

# What a script would do with the first paper's method: load a pickled forest, and ask it.
PLAIN = """
import pickle, sys, cv2
from plain_lpq import opencv_lpq
forest = pickle.load(open(sys.argv[1], "rb"))
for path in sys.argv[2:]:
    print(forest.predict_proba([opencv_lpq(cv2.imread(path, 0).astype("f4") / 255, 3)]).max())
"""


def seconds(*arguments, repeats=3):
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        command = [sys.executable, *map(str, arguments)]
        subprocess.run(command, check=True, capture_output=True, cwd=sys.path[0])
        times.append(time.perf_counter() - start)
    return min(times)


def plain_forest(images, path):
    import pickle

    from sklearn.ensemble import RandomForestClassifier

    from woodlib import lpq, read_image

    X = [lpq(read_image(image)) for image in images["path"]]
    path.write_bytes(pickle.dumps(RandomForestClassifier(500).fit(X, images["species"])))


if __name__ == "__main__":
    count = int(sys.argv[1]) if len(sys.argv) > 1 else 500
    shape = {"trees": 4, "samples": 5, "size": 1000, "resolution": 1.39, "planes": ("transverse",)}
    data = manifest(count, species=count // 20 + 1, **shape)
    images, model, forest = pd.read_csv(data), data.with_name("model.zip"), data.with_name("forest")
    plain_forest(images, forest)  # which also compiles the LPQ loop
    with empty_cache():
        training = seconds("-m", "woodlib", "train", data, "--out", model, repeats=1)
    print(f"train, {count} images: {training:.1f} s (target for 500: 60 s)")
    programs = {"woodlib": ("-m", "woodlib", "identify", model), "plain": ("-c", PLAIN, forest)}
    for name, program in programs.items():
        one, more = (seconds(*program, *images["path"][:n]) for n in (1, 21))
        print(
            f"{name:8} {program[-1].stat().st_size / 1e6:.1f} MB; one image {one:.2f} s "
            f"(target 2 s); each further one {(more - one) / 20:.3f} s (target 0.1 s)"
        )
