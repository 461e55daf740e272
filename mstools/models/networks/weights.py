"""Published weights, from the Hugging Face hub, a folder or a file. Nothing in them is executed."""

import json
import logging
import re
import warnings
import zipfile
from collections.abc import Iterator
from functools import lru_cache
from importlib import import_module
from pathlib import Path

import torch
from torch import Tensor

from mstools.core.errors import MsError, UsageError, about
from mstools.core.recipe import Params
from mstools.core.record import record
from mstools.models import network_named
from mstools.models.networks.layers import Layout
from mstools.models.networks.running import hollow

RANDOM = "random"
_BINS = 64  # no published weight depends on their number
_FILES = ("model.safetensors", "pytorch_model.bin")
_OTHER = "give --weights a whole checkpoint of this model"
_REACH = "check the name and the connection, or give --weights a folder or a file"


@record
class Published:
    sizes: Params
    body: dict[str, Tensor]  # by our names


@record
class Tensors:
    """A checkpoint's tensors below a prefix."""

    found: dict[str, Tensor]
    prefix: str = ""

    def __getitem__(self, key: str) -> Tensor:
        if (name := self.prefix + key) not in self.found:
            raise MsError(f"it lacks the tensor {name}", _OTHER)
        values = self.found[name].float()
        if not values.isfinite().all():
            raise MsError(f"its tensor {name} holds NaN or infinity", _OTHER)
        return values

    def names(self) -> list[str]:
        return [key.removeprefix(self.prefix) for key in self.found if key.startswith(self.prefix)]

    def below(self, *prefixes: str) -> "Tensors":
        """Take the first prefix that some tensor has."""
        each = [Tensors(self.found, self.prefix + prefix) for prefix in prefixes]
        return next((own for own in each if own.names()), each[0])

    def beside(self, key: str) -> "Tensors":
        """Take the prefix that this tensor has, whatever wrapped the model."""
        return self.below(*(n.removesuffix(key) for n in self.names() if n.endswith(key)), "")

    def layer(self, theirs: str, ours: str) -> dict[str, Tensor]:
        return {f"{ours}.{kind}": self[f"{theirs}.{kind}"] for kind in ("weight", "bias")}


def published_for(name: str, params: Params) -> Published | None:
    """Return what a network starts from, unless that is random numbers."""
    source = params.get("weights", RANDOM)
    if source == RANDOM:
        return None
    if not source:
        raise UsageError(
            f"{name} needs its published weights, which no hub serves",
            f"give --weights FILE, or --weights {RANDOM} to train from nothing",
        )
    module = import_module(f"{__package__}.{network_named(name).builder.split('.')[0]}")
    with about(source):
        tensors, config = _read(source)
        try:
            found: Published = module.published(tensors, config, params)
            network = hollow(name, Layout(params | {"sizes": found.sizes}, (1, 1, _BINS), 0))
            network.body.load_state_dict(found.body, strict=False, assign=True)
        except (AttributeError, LookupError, RuntimeError, TypeError, ValueError):
            raise MsError("its tensors and sizes do not fit each other", _OTHER) from None
    return found


@lru_cache(maxsize=1)
def _read(source: str) -> tuple[Tensors, Params]:
    path = Path(source).expanduser()
    if path.is_dir():
        path = next((path / name for name in _FILES if (path / name).exists()), path / _FILES[0])
    elif not path.exists() and re.fullmatch(r"\w[\w.-]*/[\w-]+(\.\d[\w-]*)*", source):
        path = _downloaded(source)
    if not path.is_file():
        raise MsError(f"the weights are out of reach: there is no file {path}", _REACH)
    try:
        config = path.with_name("config.json") if path.name in _FILES else None
        settings = json.loads(config.read_bytes()) if config and config.exists() else {}
        return Tensors(dict(_tensors_in(_loaded(path)))), dict(settings)
    except MemoryError:
        raise
    except Exception:  # each reader has errors of its own, and passes on those of others
        raise MsError("the weights are damaged, or are no plain checkpoint", _OTHER) from None


def _downloaded(name: str) -> Path:
    """Use the cache, if the model is there, with no word to the hub."""
    from huggingface_hub import errors, hf_hub_download, try_to_load_from_cache

    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    for file in _FILES:
        if isinstance(cached := try_to_load_from_cache(name, file), str):
            return Path(cached)
    try:
        hf_hub_download(name, "config.json")
        try:
            return Path(hf_hub_download(name, _FILES[0]))
        except errors.RemoteEntryNotFoundError:
            return Path(hf_hub_download(name, _FILES[1]))
    except Exception as error:  # the hub's, its HTTP client's or the disk's
        raise MsError(f"the weights are out of reach ({type(error).__name__})", _REACH) from None


class _Inert(dict[object, object]):
    """Stands in for any class or function that a checkpoint names."""

    def __init__(self, *_: object, **__: object) -> None:
        pass

    def __setstate__(self, state: object) -> None:
        pass


def _loaded(path: Path) -> object:
    if path.suffix == ".safetensors":
        from safetensors.torch import load_file

        return load_file(path)
    zipped = zipfile.is_zipfile(path)
    names = torch.serialization.get_unsafe_globals_in_checkpoint(path) if zipped else []
    stand_ins = [(type("Inert", (_Inert,), {}), name) for name in names]
    with torch.serialization.safe_globals([*stand_ins]), warnings.catch_warnings(action="ignore"):
        return torch.load(path, "cpu", weights_only=True, mmap=zipped)


def _tensors_in(loaded: object) -> Iterator[tuple[str, Tensor]]:
    """Trainers keep the weights one level down, beside their own state."""
    assert isinstance(loaded, dict)
    inner = next((loaded[key] for key in ("model", "state_dict") if key in loaded), loaded)
    return ((str(key), values) for key, values in inner.items() if isinstance(values, Tensor))
