"""Running the model: what a passage implies about a claim, and vectors for words of any language."""

import os
from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path

import numpy as np
import onnxruntime
from msgspec import Struct
from numpy.typing import NDArray
from tokenizers import Tokenizer

from drb_async.judges.entailment.download import TOKENIZER, WEIGHTS

# Where the table of word vectors lies in the pinned weights. Mapped, it costs only the rows that are read.
TABLE_OFFSET, TABLE_SHAPE = 36_430, (251_000, 768)
CLS, SEP, SPACE = 1, 2, 260
LONGEST = 512


class Entailment(Struct, frozen=True):
    """Two probabilities. What they leave is that the passage settles nothing."""

    entailed: float
    contradicted: float


class EntailmentModel:
    def __init__(self, folder: Path, threads: int = 0) -> None:
        """`threads` of 0 uses every core, up to eight."""
        self._tokenizer = Tokenizer.from_file(str(folder / TOKENIZER)).compile()
        weights = np.memmap(folder / WEIGHTS, mode="r")
        self._table = np.ndarray(TABLE_SHAPE, "<f2", weights, TABLE_OFFSET)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads or min(8, os.cpu_count() or 1)
        # A spinning thread would take a core from the fetchers.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        # Given a path, the runtime refuses links, and a hub cache is made of them.
        options.add_external_initializers_from_files_in_memory([WEIGHTS], [weights], [weights.size])
        graph = files(__package__).joinpath("graph.onnx").read_bytes()
        self._session = onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])

    def tokens(self, text: str) -> list[int]:
        encoding = self._tokenizer.encode(text, add_special_tokens=False, truncation=None)
        # A page that says "[SEP]" must not end the passage.
        return [token for token in encoding.ids if token > SEP]

    def word_tokens(self, word: str) -> list[int]:
        return [token for token in self.tokens(word) if token != SPACE]

    def spell(self, tokens: Sequence[int]) -> list[str]:
        return [piece.strip("▁") for piece in self._tokenizer.decode_tokens(list(tokens))]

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
        entailed, _, contradicted = np.exp(logits - np.logaddexp.reduce(logits)).tolist()
        return Entailment(entailed, contradicted)
