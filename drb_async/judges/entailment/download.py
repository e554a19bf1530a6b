"""Where the models' files come from: the user's folder, or one pinned download."""

import hashlib
from pathlib import Path

from msgspec import Struct
from platformdirs import user_cache_path

from drb_async.errors import UsageError

TOKENIZER, WEIGHTS = "tokenizer.json", "model.safetensors"


class Checkpoint(Struct, frozen=True):
    repository: str
    revision: str
    subfolder: str
    graph: str  # in this package
    # The graph reads the weights by offset, so any other file would load and give nonsense.
    sha256: dict[str, str]


MULTILINGUAL = Checkpoint(
    "MoritzLaurer/mDeBERTa-v3-base-xnli-multilingual-nli-2mil7",
    "b5113eb38ab63efdd7f280f8c144ea8b13f978ce",
    "",
    "multilingual.onnx",
    {
        TOKENIZER: "e23095eb61ba944c7be3a5d3e8ec19e37ce7ced0daa03550bde03e83c21b3f8a",
        WEIGHTS: "7c8e29f1115986d032e92b0fbaa0bdef1062a46f658b08705f237c05014a8541",
    },
)
ENGLISH = Checkpoint(
    "MoritzLaurer/deberta-v3-base-zeroshot-v2.0",
    "8e7e5af5983a0ddb1a5b45a38b129ab69e2258e8",
    "english",
    "english.onnx",
    {
        TOKENIZER: "05402ffae6dd382a8491b1d29bfc139bec5d332662e86a026f433ce54c25c202",
        WEIGHTS: "6e8f2af78c828dcbd5243aac40fb87430376f0b8a9c288f4993df3ea3558d557",
    },
)
CHECKPOINTS = MULTILINGUAL, ENGLISH
BY_HAND = "run these on a machine that reaches the hub, and pass --local-model FOLDER:" + "".join(
    f"\n  hf download {one.repository} {TOKENIZER} {WEIGHTS} --revision {one.revision} "
    f"--local-dir FOLDER/{one.subfolder}"
    for one in CHECKPOINTS
)


def fetch_model(folder: Path | None) -> Path:
    """`folder`, checked; or else the cached download, which needs the network only the first time."""
    root = folder.expanduser() if folder else user_cache_path("drb-async") / "models" / MULTILINGUAL.revision
    for checkpoint in CHECKPOINTS:
        for file in checkpoint.sha256:
            name = Path(checkpoint.subfolder, file)
            fault = _fault(checkpoint, root / name)
            if fault and folder:
                raise UsageError(f"--local-model {root}: {name} {fault}.\nTo get the models, {BY_HAND}")
            if fault and (fault := _download(checkpoint, root / name)):
                raise UsageError(
                    f"The local judge's models (952 MB) could not be downloaded into {root}: "
                    f"{name} {fault}.\nTry again; or set a key for a hosted judge; or {BY_HAND}"
                )
    return root


def _fault(checkpoint: Checkpoint, path: Path) -> str | None:
    try:
        with path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        return f"cannot be read ({error.strerror})"
    return None if digest == checkpoint.sha256[path.name] else "is damaged or belongs to another model"


def _download(checkpoint: Checkpoint, path: Path) -> str | None:
    from huggingface_hub import hf_hub_download

    try:
        path.unlink(missing_ok=True)  # or the client would take a damaged copy for a finished download
        hf_hub_download(checkpoint.repository, path.name, revision=checkpoint.revision, local_dir=path.parent)
    except Exception as error:  # the client's errors, its transports' and the disk's share no base class
        cause = error.__cause__ or error
        return f"did not arrive ({type(cause).__name__}: {' '.join(str(cause).split())[:200]})"
    return _fault(checkpoint, path)
