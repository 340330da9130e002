"""Save the final model for MLflow, by skops if possible, and load it without running code that is not allowed."""

import json
import pickle
import platform
import zipfile
from collections.abc import Collection
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from selection import __version__
from selection.base.errors import SelectionError, listing, notice, one_line
from selection.base.secrets import redact
from selection.config.estimators import TRUSTED, locate, only_computes, within
from selection.data.dataset import Dataset
from selection.data.sent_rows import READING, how_to_read
from selection.data.spec import DataSpec

_NEEDED = ("mlflow", "scikit-learn", "numpy", "scipy", "pandas", "numba", "skops")
_PLAIN_TYPES = ("numpy.dtype", "scipy.sparse", "collections.OrderedDict", "numpy.random")
# Histogram boosting holds these to check its columns. What a partial wraps is checked separately.
_PLAIN_CALLABLES = ("functools.partial", "sklearn.utils.validation.check_array")

Serialised = tuple[bytes, dict[str, Any]]


def save_model(
    model: Any, packed: Serialised, dataset: Dataset, spec: DataSpec, libraries: list[str], folder: Path
) -> None:
    """Write the final model's pipeline to `folder`. `libraries` are what its estimator needs beside our own."""
    # `mlflow.sklearn.save_model` writes the same files, but serialises twice and scans every installed package.
    from mlflow.models import Model
    from mlflow.pyfunc import add_to_model

    content, flavour = packed
    folder.mkdir()
    (folder / flavour["pickled_model"]).write_bytes(content)
    described = Model(signature=_signature(model, dataset), model_size_bytes=len(content))
    described.add_flavor("sklearn", sklearn_version=metadata.version("scikit-learn"), code=None, **flavour)
    files = {"model_path": flavour["pickled_model"], "conda_env": "conda.yaml", "python_env": "python_env.yaml"}
    add_to_model(described, loader_module="selection.tracking.serving", **files)
    described.save(str(folder / "MLmodel"))
    reading = how_to_read(dataset.schema, spec, model[0].names_ or [])
    (folder / READING).write_text(json.dumps(reading), encoding="utf-8")
    pins = [f"{name}=={metadata.version(name)}" for name in (*_NEEDED, *libraries)]
    _write_environment([*pins, _own_requirement()], folder)


def serialised(model: Any) -> Serialised:
    """Return the model's bytes, and the entries that MLflow's scikit-learn flavour needs to load them."""
    import cloudpickle
    import skops.io

    try:
        content = skops.io.dumps(model, compression=zipfile.ZIP_DEFLATED, compresslevel=1)
        trusted = skops.io.get_untrusted_types(data=content)
        skops.io.loads(content, trusted=trusted)
    except Exception:  # skops refuses what it cannot rebuild safely, in many ways
        notice("The winner cannot be stored without pickle, so `selection predict` will need --allow pickle.")
        return cloudpickle.dumps(model), {"pickled_model": "model.pkl", "serialization_format": "cloudpickle"}
    return content, {"pickled_model": "model.skops", "serialization_format": "skops", "skops_trusted_types": trusted}


def _write_environment(requirements: list[str], folder: Path) -> None:
    python = platform.python_version()
    conda = {
        "channels": ["conda-forge"],
        "dependencies": [f"python={python}", "pip", {"pip": requirements}],
        "name": "mlflow-env",
    }
    virtualenv = {
        "python": python,
        "build_dependencies": ["pip", "setuptools", "wheel"],
        "dependencies": ["-r requirements.txt"],
    }
    (folder / "conda.yaml").write_text(yaml.safe_dump(conda), encoding="utf-8")
    (folder / "python_env.yaml").write_text(yaml.safe_dump(virtualenv), encoding="utf-8")
    (folder / "requirements.txt").write_text("\n".join(requirements), encoding="utf-8")


def load_model(folder: Path, allowed: Collection[str]) -> Any:
    """Load a model whose types are all trusted or `allowed`. The model's own list of trusted types is ignored."""
    for module in allowed:
        locate(module)  # it may be in the working folder
    flavour = yaml.safe_load((folder / "MLmodel").read_bytes())["flavors"]["sklearn"]
    then, now = flavour["sklearn_version"], metadata.version("scikit-learn")
    try:
        return _deserialised((folder / Path(flavour["pickled_model"]).name).read_bytes(), flavour, allowed)
    except Exception as error:
        if isinstance(error, SelectionError) or then == now:
            raise
        raise SelectionError(
            f"The model was stored with scikit-learn {then}, and {now} cannot load it ({one_line(error)}). "
            "Install that version, or predict with the new run that selection reproduce makes."
        ) from None


def _deserialised(content: bytes, flavour: dict[str, Any], allowed: Collection[str]) -> Any:
    import skops.io

    if flavour["serialization_format"] != "skops":
        if "pickle" not in allowed:
            raise SelectionError("The model is a pickle, which can run any code. If you trust it, add --allow pickle")
        return pickle.loads(content)
    types = skops.io.get_untrusted_types(data=content)
    if foreign := [name for name in types if not within(name, allowed) and not _is_trusted(name)]:
        flags = " ".join(f"--allow {module}" for module in sorted({name.split(".")[0] for name in foreign}))
        raise SelectionError(f"The model holds {listing(foreign)}. If you trust it, add {flags}")
    return skops.io.loads(content, trusted=types)


def _is_trusted(name: str) -> bool:
    if name in _PLAIN_CALLABLES:
        return True
    modules = (*TRUSTED, *_PLAIN_TYPES)
    if not within(name, modules) or "__" in name:
        return False
    kind = locate(name)  # a trusted module also holds the names that it imports
    home = f"{getattr(kind, '__module__', '')}.{getattr(kind, '__name__', '')}"
    return (isinstance(kind, type) and within(home, modules)) or only_computes(kind)


def _signature(model: Any, dataset: Dataset) -> Any:
    from mlflow.models import ModelSignature
    from mlflow.types import ColSpec, ParamSchema, ParamSpec, Schema, TensorSpec
    from mlflow.types.schema import AnyType

    output_type = "double"
    if dataset.classifies:
        output_type = "long" if dataset.rows.y.dtype.kind == "i" else "string"
    if dataset.schema.sparse_indices:
        inputs = [TensorSpec(np.dtype(float), (-1, len(dataset.features)))]
    else:
        # MLflow refuses integers for a double and missing values in a long, and pandas gives either for one column.
        inputs = [ColSpec(AnyType(), dataset.features[feature]) for feature in model[0].subset]
    return ModelSignature(
        Schema(inputs), Schema([ColSpec(output_type)]), ParamSchema([ParamSpec("probabilities", "boolean", False)])
    )


def _own_requirement() -> str:
    """Return this package's requirement as `pip freeze` writes it: its bare name on an index may be a stranger's."""
    try:
        origin = json.loads(metadata.distribution("selection").read_text("direct_url.json") or "null")
    except metadata.PackageNotFoundError:
        origin = {"url": Path(__file__).parents[2].as_uri()}
    if origin is None:
        return f"selection=={__version__}"
    vcs = origin.get("vcs_info")
    return redact(
        f"selection @ {vcs['vcs']}+{origin['url']}@{vcs['commit_id']}" if vcs else f"selection @ {origin['url']}"
    )
