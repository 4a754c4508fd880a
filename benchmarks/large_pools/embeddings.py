"""Images and texts as vectors."""

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from sklearn.decomposition import PCA
from tokenizers import Padding, Tokenizer, Truncation

MODEL = "Xenova/all-MiniLM-L6-v2"
COMPONENTS, TOKENS, BATCH = 128, 48, 64


def principal_components(pixels):
    return PCA(COMPONENTS, svd_solver="covariance_eigh").fit_transform(pixels).astype(np.float32)


def sentence_embeddings(texts):
    """The mean of the model's token vectors, scaled to length 1."""
    tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json"))
    tokenizer.truncation, tokenizer.padding = Truncation(max_length=TOKENS), Padding()
    tokenizer = tokenizer.compile()
    model = onnxruntime.InferenceSession(hf_hub_download(MODEL, "onnx/model.onnx"))
    order = np.argsort([len(text) for text in texts], kind="stable")  # for less padding
    sums = []
    for start in range(0, len(texts), BATCH):
        batch = tokenizer.encode_batch([texts[index] for index in order[start : start + BATCH]])
        ids = np.array([text.ids for text in batch])
        mask = np.array([text.attention_mask for text in batch])
        inputs = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
        sums.append((model.run(None, inputs)[0] * mask[..., None]).sum(axis=1))
    vectors = np.concatenate(sums)[np.argsort(order)]
    return (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.float32)
