"""Running a model: what a passage implies about a claim, and vectors for words."""

import json
import os
from collections.abc import Sequence
from functools import cached_property, partial
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from msgspec import Struct
from numpy.typing import NDArray
from tokenizers import Tokenizer

from drb_async.judges.entailment.download import ENGLISH, MULTILINGUAL, TOKENIZER, WEIGHTS, Checkpoint

_TABLE = "deberta.embeddings.word_embeddings.weight"
CLS, SEP = 1, 2
SPACE = 260  # in the multilingual vocabulary
LONGEST = 512


class Entailment(Struct, frozen=True):
    """Two probabilities. What they leave is that the passage settles nothing."""

    entailed: float
    contradicted: float


def header(weights: Path) -> tuple[int, dict[str, Any]]:
    """Where a safetensors file's data starts, and each tensor's shape and offsets from there."""
    with weights.open("rb") as file:
        length = int.from_bytes(file.read(8), "little")
        return 8 + length, json.loads(file.read(length))


class EntailmentModel:
    def __init__(self, root: Path, checkpoint: Checkpoint, threads: int = 0) -> None:
        """`threads` of 0 uses every core, up to eight."""
        folder, self._graph, self._threads = root / checkpoint.subfolder, checkpoint.graph, threads
        tokenizer: Any = Tokenizer.from_file(str(folder / TOKENIZER))
        if hasattr(tokenizer, "compile"):
            tokenizer = tokenizer.compile()
            self._encode, self._spell = partial(tokenizer.encode, truncation=None), tokenizer.decode_tokens
        else:  # Transformers, and so every trainer, needs a version before 1.0
            tokenizer.no_truncation()
            self._encode, self._spell = tokenizer.encode, partial(map, tokenizer.id_to_token)
        # Mapped, the table of word vectors costs only the rows that are read.
        self._weights = np.memmap(folder / WEIGHTS, mode="r")
        start, tensors = header(folder / WEIGHTS)
        table = tensors[_TABLE]
        self._table = np.ndarray(table["shape"], "<f2", self._weights, start + table["data_offsets"][0])

    @cached_property
    def _session(self) -> onnxruntime.InferenceSession:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = self._threads or min(8, os.cpu_count() or 1)
        # A spinning thread would take a core from the fetchers.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        # Given a path, the runtime refuses links, and a hub cache is made of them.
        weights = self._weights
        options.add_external_initializers_from_files_in_memory([WEIGHTS], [weights], [weights.size])
        graph = files(__package__).joinpath(self._graph).read_bytes()
        return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])

    def tokens(self, text: str) -> list[int]:
        encoding = self._encode(text, add_special_tokens=False)
        # A page that says "[SEP]" must not end the passage.
        return [token for token in encoding.ids if token > SEP]

    def word_tokens(self, word: str) -> list[int]:
        return [token for token in self.tokens(word) if token != SPACE]

    def spell(self, tokens: Sequence[int]) -> list[str]:
        return [piece.strip("▁") for piece in self._spell(list(tokens))]

    def pieces(self, text: str) -> list[str]:
        """`text` as the model cuts it up, which for Chinese is roughly into words."""
        return self.spell(self.word_tokens(text))

    def vectors(self, tokens: Sequence[int]) -> NDArray[np.float32]:
        return self._table[list(tokens)].astype(np.float32)

    def read(self, passage: str, claim: str) -> Entailment:
        """One pair a call: on a CPU a batch is no quicker, and its padding would tie results together."""
        hypothesis = self.tokens(claim)[: LONGEST // 2]
        premise = self.tokens(passage)[: LONGEST - 3 - len(hypothesis)]
        embeddings = self.vectors([CLS, *premise, SEP, *hypothesis, SEP])
        logits = self._session.run(None, {"embeddings": embeddings})[0][0]
        # The English model has no third class: it does not tell contradiction from silence.
        entailed, _, *contradicted = np.exp(logits - np.logaddexp.reduce(logits)).tolist()
        return Entailment(entailed, sum(contradicted))


class Reader:
    """Both models. The English one is far less credulous, and knows no other language."""

    def __init__(self, folder: Path, threads: int = 0) -> None:
        self.multilingual = EntailmentModel(folder, MULTILINGUAL, threads)
        self._english = EntailmentModel(folder, ENGLISH, threads)

    def __call__(self, passage: str, claim: str, english: bool) -> Entailment:
        return (self._english if english else self.multilingual).read(passage, claim)
