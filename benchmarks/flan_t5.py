"""Reads a prompt from each line, and prints whether flan-t5-base finds yes likelier than no."""

import sys

import torch
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

MODEL = "google/flan-t5-base"

if __name__ == "__main__":
    tokenizer = AutoTokenizer.from_pretrained(MODEL)
    model = AutoModelForSeq2SeqLM.from_pretrained(MODEL)
    yes, no = (tokenizer(word).input_ids[0] for word in ("yes", "no"))
    start = torch.tensor([[model.config.decoder_start_token_id]])
    for prompt in sys.stdin:
        with torch.inference_mode():
            found = model(**tokenizer(prompt, return_tensors="pt"), decoder_input_ids=start)
        print("yes" if found.logits[0, 0, yes] > found.logits[0, 0, no] else "no", flush=True)
