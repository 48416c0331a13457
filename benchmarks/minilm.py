"""all-MiniLM-L6-v2 on the CPU, with its vectors kept on disk by text."""

import sqlite3
import threading
from pathlib import Path

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer, Truncation

REPOSITORY = "Xenova/all-MiniLM-L6-v2"
LONGEST = 256  # word pieces, as in the model's own configuration for sentence-transformers


class MiniLM:
    def __init__(self, cache: Path) -> None:
        tokenizer = Tokenizer.from_pretrained(REPOSITORY)
        tokenizer.padding, tokenizer.truncation = None, Truncation(max_length=LONGEST)
        self._tokenizer = tokenizer.compile()
        self._session = onnxruntime.InferenceSession(hf_hub_download(REPOSITORY, "onnx/model.onnx"))
        self._lock = threading.Lock()
        cache.parent.mkdir(parents=True, exist_ok=True)
        self._cache = sqlite3.connect(cache, check_same_thread=False)
        self._cache.execute("CREATE TABLE IF NOT EXISTS vectors (text PRIMARY KEY, vector)")

    def __call__(self, texts: list[str]) -> list[list[float]]:
        with self._lock, self._cache:
            return [np.frombuffer(self._cached(text), np.float32).tolist() for text in texts]

    def _cached(self, text: str) -> bytes:
        if row := self._cache.execute(
            "SELECT vector FROM vectors WHERE text = ?", [text]
        ).fetchone():
            return row[0]
        ids = np.array([self._tokenizer.encode(text).ids], np.int64)
        inputs = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
        }
        mean = self._session.run(None, inputs)[0][0].mean(axis=0)
        vector = (mean / np.linalg.norm(mean)).tobytes()
        self._cache.execute("INSERT INTO vectors VALUES (?, ?)", [text, vector])
        return vector
