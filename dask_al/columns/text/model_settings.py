"""What the files of a sentence-transformers model say about how it embeds a text."""

import json
from pathlib import Path
from typing import Any, NamedTuple

FILES = ["*.json", "*/config.json"]  # patterns for those that are read here
_USUAL_TOKENS = 256
_POOLING_FLAGS = {
    "cls_token": "cls",
    "mean_tokens": "mean",
    "max_tokens": "max",
    "mean_sqrt_len_tokens": "mean_sqrt_len_tokens",
    "weightedmean_tokens": "weightedmean",
    "lasttoken": "lasttoken",
}
_KNOWN_MODULES = ("Transformer", "Pooling", "Normalize")


class ModelSettings(NamedTuple):
    most_tokens: int  # that the model reads at once
    pooling: str = "mean"
    prompt: str = ""  # goes before every text
    is_lower_case: bool = False
    dimensions: int | None = None  # if the vectors are cut to their first ones
    other_modules: tuple[str, ...] = ()  # which only the ONNX graph itself can apply

    @classmethod
    def as_first_read(cls, folder: Path) -> "ModelSettings":
        """The few that count in pools whose text has the method `first`."""
        length = _read(folder / "sentence_bert_config.json").get("max_seq_length")
        takes_first = _read(folder / "1_Pooling/config.json").get("pooling_mode_cls_token")
        return cls(length or _USUAL_TOKENS, "cls" if takes_first else "mean")

    @classmethod
    def read(cls, folder: Path) -> "ModelSettings":
        """Raises a `ValueError` for a setting that cannot be applied."""
        listed = _read(folder / "modules.json") or []
        modules = {module["type"].rpartition(".")[2]: module["path"] for module in listed}
        own = _read(folder / "sentence_bert_config.json")
        whole = _read(folder / "config_sentence_transformers.json")
        pooling = _read(folder / modules.get("Pooling", "1_Pooling") / "config.json")
        prompt = (whole.get("prompts") or {}).get(whole.get("default_prompt_name")) or ""
        if prompt and not pooling.get("include_prompt", True):
            raise ValueError("it leaves its prompt out of the pooling, which is not supported")
        return cls(
            own.get("max_seq_length") or _most_tokens(folder, bool(modules or pooling or whole)),
            _pooling_mode(pooling),
            prompt,
            bool(own.get("do_lower_case")),
            whole.get("truncate_dim"),
            tuple(name for name in modules if name not in _KNOWN_MODULES),
        )

    @property
    def for_digest(self) -> tuple[object, ...]:
        """Only the first two for a plain model, so that its digest is the same under any method."""
        first = self.most_tokens, self.pooling == "cls"
        is_plain = self in (ModelSettings(self.most_tokens, mode) for mode in ("mean", "cls"))
        return first if is_plain else (*first, *self)


def _most_tokens(folder: Path, is_sentence_model: bool) -> int:
    """A bare transformer's limit says what it can take, and not what it was trained to embed."""
    limits = [
        _read(folder / "tokenizer_config.json").get("model_max_length"),
        _read(folder / "config.json").get("max_position_embeddings"),
    ]
    real = [int(limit) for limit in limits if limit and 0 < limit < 2**20]  # 1e30 means none
    return min(real) if real and is_sentence_model else min([*real, _USUAL_TOKENS])


def _pooling_mode(config: dict[str, Any]) -> str:
    flagged = [mode for flag, mode in _POOLING_FLAGS.items() if config.get(f"pooling_mode_{flag}")]
    modes = config.get("pooling_mode") or flagged or "mean"
    mode, *others = [modes] if isinstance(modes, str) else modes
    if others or mode not in _POOLING_FLAGS.values():
        raise ValueError(f"its pooling mode {modes!r} is not supported")
    return "mean" if mode == "mean_sqrt_len_tokens" else str(mode)  # vectors get length 1 anyway


def _read(path: Path) -> Any:
    return json.loads(path.read_bytes()) if path.is_file() else {}
