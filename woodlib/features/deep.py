"""The `deep` features: what a pretrained DINOv2 network sees in the upright image."""

import hashlib
import os
import threading
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from woodlib.errors import Unsupported
from woodlib.features.upright import upright
from woodlib.images import centre, rescale

NETWORK = "facebook/dinov2-small"
REVISION = "ed25f3a31f01632728cabb09d1542f84ab7b0056"
FILES = ("config.json", "model.safetensors")
BLOCKS = (3, 6, 9, 12)
PARTS = ((2 * 384, 1 / len(BLOCKS)),) * len(BLOCKS)  # as in `texture`: a vote for each block
PATCH = 14
SIDE = 224  # of a usual image: the size that the network was trained on

_IMAGENET_MEAN = np.array([0.485, 0.456, 0.406], np.float32)[:, None, None]
_IMAGENET_SPREAD = np.array([0.229, 0.224, 0.225], np.float32)[:, None, None]
_loading = threading.Lock()


def weights(download: bool = True) -> Path:
    """The folder that holds the network: `WOODLIB_DINOV2`, else Hugging Face's cache."""
    if not (find_spec("torch") and find_spec("transformers")):
        raise Unsupported(
            "The deep method needs PyTorch and Transformers. Install them with: "
            "pip install '.[deep]' in a clone of woodlib, or else pip install torch transformers."
        )
    remedy = f"Set WOODLIB_DINOV2 to a folder that holds {' and '.join(FILES)} of {NETWORK}."
    if chosen := os.environ.get("WOODLIB_DINOV2"):
        if not all((Path(chosen) / name).is_file() for name in FILES):
            raise Unsupported(f"{chosen} does not hold the network of the deep method. {remedy}")
        return Path(chosen)
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    found = [try_to_load_from_cache(NETWORK, name, revision=REVISION) for name in FILES]
    if all(isinstance(path, str) for path in found):
        return Path(str(found[0])).parent
    if not download:
        raise Unsupported(f"The weights of {NETWORK} have not been downloaded yet.")
    try:
        paths = [hf_hub_download(NETWORK, name, revision=REVISION) for name in FILES]
        return Path(paths[0]).parent
    except Exception as error:  # each layer of the client has errors of its own
        raise Unsupported(
            f"{NETWORK} (88 MB) could not be downloaded from Hugging Face "
            f"({type(error).__name__}). Check the network. Or: {remedy}"
        ) from error


def identity() -> str:
    """A digest of the weights. Features and models made with other weights are worthless."""
    digest = hashlib.sha256()
    for name in FILES:
        digest.update((weights() / name).read_bytes())
    return digest.hexdigest()[:32]


def deep(image: np.ndarray, copies: bool = False, network: str = "") -> np.ndarray:
    """One row of features, and no `copies`. `network` is the weights' `identity`, for the cache."""
    # The network drops a part of a patch. With this rim, it drops at most half of one.
    return tokens(np.pad(upright(image), (0, PATCH // 2), "symmetric"), network)[None]


def both_ends(image: np.ndarray, copies: bool = False, network: str = "") -> np.ndarray:
    """The features of a model without `one_pass`, whose references were seen either way up."""
    image = upright(image)
    return (tokens(image, network, 448) + tokens(image[::-1, ::-1], network, 448))[None] / 2


def tokens(image: np.ndarray, network: str = "", largest: int = 308) -> np.ndarray:
    """The mean and the spread of the patch tokens after each of `BLOCKS`.

    Attention costs the square of the area, so only a middle of the `largest` side is seen.
    """
    import torch

    with _loading:
        model = _load(network)
    torch.set_num_threads(1)  # each worker has one core, as everywhere in woodlib
    image = image[centre((slice(0, image.shape[0]), slice(0, image.shape[1])), largest)]
    image = rescale(image, max(1, PATCH / min(image.shape)))
    pixels = torch.from_numpy((image - _IMAGENET_MEAN) / _IMAGENET_SPREAD)
    with torch.inference_mode():
        states = model(pixels[None], output_hidden_states=True).hidden_states
    patches = [states[block][0, 1:].numpy() for block in BLOCKS]
    return np.ravel([(each.mean(axis=0), each.std(axis=0)) for each in patches])


@cache
def _load(network: str) -> Any:
    from transformers import Dinov2Model
    from transformers.utils import logging

    logging.disable_progress_bar()
    return Dinov2Model.from_pretrained(weights(), use_safetensors=True).eval()
