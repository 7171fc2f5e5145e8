"""Score support with an entailment model, on the passages that were selected by their words."""

from collections.abc import Sequence
from functools import cache

from crucible.core.errors import InputError
from crucible.core.extras import require_extra
from crucible.domains.research.oracles.support import Support

MAX_TOKENS = 384


class Entailment:
    def __init__(self, name: str) -> None:
        """`name` is a folder, or a model on Hugging Face."""
        require_extra("torch", "An entailment model", "torch", "transformers")
        from transformers import AutoModelForSequenceClassification, AutoTokenizer, logging

        logging.set_verbosity_error()
        logging.disable_progress_bar()
        try:
            # Weights alone: neither a pickle nor the repository's code is ever run.
            self._model = AutoModelForSequenceClassification.from_pretrained(
                name, use_safetensors=True, trust_remote_code=False, dtype="float32"
            ).eval()
            self._tokenizer = AutoTokenizer.from_pretrained(name, trust_remote_code=False)
        except (OSError, ValueError) as error:
            cause = str(error).partition("\n")[0][:200]
            raise InputError(f"Cannot load the entailment model {name} ({cause}).") from None
        labels = {label.lower(): at for at, label in self._model.config.id2label.items()}
        if "entailment" not in labels:
            raise InputError(f"{name} has no label `entailment`: name a model trained for NLI.")
        self._entails = labels["entailment"]

    def log_odds(self, premise: str, claim: str) -> float:
        import torch

        pair = self._tokenizer(
            premise, claim, truncation=True, max_length=MAX_TOKENS, return_tensors="pt"
        )
        with torch.inference_mode():
            logits = self._model(**pair).logits[0]
        others = torch.cat([logits[: self._entails], logits[self._entails + 1 :]])
        return float(logits[self._entails] - others.logsumexp(0))

    def rescored(self, claim: str, support: Support, order: Sequence[str]) -> Support:
        """`order` holds the sources' ids, so that the passages are read as they were written."""
        if not support.passages:
            return support
        passages = sorted(support.passages, key=lambda p: (order.index(p.source), p.place))
        entailed = self.log_odds(" ".join(passage.text for passage in passages), claim)
        # The weights are a logistic regression's on WiCE's dev split, rounded.
        return support._replace(odds=0.4 + 0.72 * support.odds + 0.12 * entailed)


entailment = cache(Entailment)
