"""The published GPT-1 beside transformers': its tokens and logits, and the time of a fine-tuning step.

    python benchmarks/gpt1_step.py sst2/train.tsv [--profile]

Both take the same batches of 32 in turn, with dropout, the language-model term, clipping and fused AdamW, in float32
and then in mixed precision. The first step of each is not counted.
"""

import statistics
import sys
import time
from pathlib import Path

import torch
import transformers
from torch.nn import functional as F

from w2v.gpt.finetuning import api
from w2v.gpt.finetuning.task_model import SPECIAL_TOKENS, TaskNetwork, Transformation
from w2v.gpt.model import bpe, devices
from w2v.gpt.model.decoder import PackedBatch, set_dropout
from w2v.gpt.model.devices import Optimizer
from w2v.gpt.model.folder import locate, read_pretrained

MODEL, STEPS, LABELS = "openai-community/openai-gpt", 4, torch.arange(32) % 2


def their_step(model, head, optimizer, batch, mixed):
    ids = torch.nn.utils.rnn.pad_sequence([torch.tensor(example[0]) for example in batch], True, -100)
    with torch.autocast("cpu", torch.bfloat16, enabled=mixed):
        found = model(ids.clip(0), labels=ids, output_hidden_states=True)
        last = found.hidden_states[-1][torch.arange(len(ids)), (ids >= 0).sum(dim=1) - 1]
        loss = F.cross_entropy(head(last), LABELS) + 0.5 * found.loss
    loss.backward()
    torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
    optimizer.step()
    optimizer.zero_grad()


def our_step(network, optimizer, batch, mixed):
    devices.cpu_has_bfloat16 = lambda: mixed
    api._backward(network, optimizer, batch, LABELS, 0.5)
    optimizer.step(6.25e-5)


def seconds(step, *arguments):
    start = time.perf_counter()
    step(*arguments)
    return time.perf_counter() - start


def main(path: str, *flags: str) -> None:
    texts = [line.split("\t")[0] for line in Path(path).read_text("utf-8").splitlines()[1:]]
    decoder, tokenizer = read_pretrained(locate(MODEL), MODEL)
    theirs, ids = transformers.OpenAIGPTLMHeadModel.from_pretrained(MODEL), bpe.encode(tokenizer, texts)
    their_ids = transformers.AutoTokenizer.from_pretrained(MODEL)(texts)["input_ids"]
    print(f"{sum(a == b for a, b in zip(ids, their_ids, strict=True)):,} of {len(ids):,} texts have the same tokens.")
    with torch.no_grad():
        row = torch.tensor([[token for sequence in ids[:50] for token in sequence][:512]])
        gap = (decoder.logits(decoder(PackedBatch.of_rows(row))) - theirs(row).logits[0]).abs().max()
    print(f"Over 512 positions, the logits differ by at most {gap:.1e}.")

    inputs, _ = Transformation("classify", len(decoder.w_e), 512).encode(tokenizer, [[text] for text in texts])
    decoder.add_tokens(SPECIAL_TOKENS)
    theirs.resize_token_embeddings(len(decoder.w_e), mean_resizing=False)
    network, head = TaskNetwork(decoder, "classify", 2), torch.nn.Linear(decoder.config.width, 2)
    set_dropout(network, 0.1)
    ours = network, Optimizer(network, decoder.device)
    other = theirs.train(), head, torch.optim.AdamW([*theirs.parameters(), *head.parameters()], 6.25e-5, fused=True)
    for mixed in [False, True] if devices.cpu_has_bfloat16() else [False]:
        batches = [inputs[32 * step : 32 * step + 32] for step in range(STEPS)]
        times = [
            (seconds(our_step, *ours, batch, mixed), seconds(their_step, *other, batch, mixed)) for batch in batches
        ]
        a, b = map(statistics.median, zip(*times[1:], strict=True))
        print(f"{'Mixed' if mixed else 'float32'}: w2v {a:.2f} s, transformers {b:.2f} s, {b / a:.2f} times.")
    if "--profile" in flags:
        with torch.profiler.profile() as profile:
            our_step(*ours, inputs[:32], mixed)
        print(profile.key_averages().table(sort_by="self_cpu_time_total", row_limit=8))


if __name__ == "__main__":
    main(*sys.argv[1:]) if sys.argv[1:] else sys.exit(__doc__)
