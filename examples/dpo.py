"""Train a small model to prefer the answers that survived your panels, and measure the change.

    pip install torch trl
    python examples/dpo.py [HISTORY] [--bf16]

HISTORY is a folder that served as ADVPANEL_HOME. The default is your own history.
"""

import argparse
import os
import random
import tempfile
from collections import defaultdict
from statistics import fmean

import torch
from datasets import load_dataset
from transformers import AutoModelForCausalLM, AutoTokenizer
from trl import DPOConfig, DPOTrainer

import advpanel

SEED = 0
RESAMPLES = 10_000


def main():
    arguments = parse_arguments()
    if arguments.history:
        os.environ["ADVPANEL_HOME"] = arguments.history
    with tempfile.TemporaryDirectory() as scratch:
        # Short answers alone: they are what the panel checked, and they fit a CPU.
        exported = advpanel.export(scratch, validation=0.25, reasoning=False, max_chars=1500)
        print(f"Pairs: {exported.rows}. Questions: {exported.questions}.")
        if len(exported.files) < 2:
            raise SystemExit(f"Too few pairs to train and test. Runs left out: {exported.left_out}")
        pairs = load_dataset("json", data_files=exported.files, cache_dir=scratch)
        tokenizer = AutoTokenizer.from_pretrained(arguments.model)
        model = AutoModelForCausalLM.from_pretrained(arguments.model, dtype=torch.float32)

        held_out = list(pairs["validation"])
        before = likelihoods(model, tokenizer, held_out)
        train(model, tokenizer, pairs["train"], scratch, arguments.bf16)
        report(held_out, before, likelihoods(model, tokenizer, held_out))


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("history", nargs="?", help="a folder that served as ADVPANEL_HOME")
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--bf16", action="store_true", help="faster on a CPU that has bfloat16")
    arguments = parser.parse_args()
    if arguments.history and not os.path.isdir(arguments.history):  # noqa: PTH112
        parser.error(f"{arguments.history} is not a folder")
    return arguments


def train(model, tokenizer, pairs, scratch, bf16):
    settings = DPOConfig(
        output_dir=scratch,
        num_train_epochs=1,
        learning_rate=2e-5,
        beta=0.1,
        per_device_train_batch_size=1,  # so that no time goes on padding
        gradient_accumulation_steps=8,
        activation_checkpointing=False,
        max_length=None,
        use_cpu=True,
        bf16=bf16,
        seed=SEED,
        save_strategy="no",
        report_to="none",
    )
    trainer = DPOTrainer(model, args=settings, train_dataset=pairs, processing_class=tokenizer)
    trainer.train()
    # Back to full precision, so that before and after are measured alike.
    trainer.accelerator.unwrap_model(model, keep_fp32_wrapper=False)


def likelihoods(model, tokenizer, pairs):
    """For each pair, the log-probabilities of the chosen answer's tokens and the rejected one's."""
    model.eval()
    return [
        [token_logps(model, tokenizer, pair["prompt"], pair[s]) for s in ("chosen", "rejected")]
        for pair in pairs
    ]


@torch.no_grad()
def token_logps(model, tokenizer, prompt, answer):
    start = len(tokenizer.apply_chat_template(prompt, add_generation_prompt=True)["input_ids"])
    tokens = tokenizer.apply_chat_template(prompt + answer, return_tensors="pt")["input_ids"]
    logits = model(tokens, logits_to_keep=tokens.shape[1] - start + 1).logits[0, :-1]
    return logits.log_softmax(-1).gather(1, tokens[0, start:, None]).flatten().tolist()


def report(pairs, before, after):
    questions = [pair["question_id"] for pair in pairs]
    print(f"\nHeld out: {len(pairs)} pairs on {len(set(questions))} questions.")
    print("How often the surviving answer is preferred, with 95% intervals. A tie counts half.\n")

    def line(name, values, sign=""):
        low, high = interval(values, questions)
        print(f"{name:52}{fmean(values):{sign}7.1%}  ({low:{sign}.1%} to {high:{sign}.1%})")

    for name, measure in (("Higher log-probability", sum), ("Higher for each token", fmean)):
        old, new = ([win(measure(a) - measure(b)) for a, b in each] for each in (before, after))
        line(f"{name}, before", old)
        line(f"{name}, after", new)
        line(f"{name}, change", [b - a for a, b in zip(old, new, strict=True)], sign="+")
    # DPO's own reward is the change that training made, so before training every pair ties.
    moved = [margin(new) - margin(old) for old, new in zip(before, after, strict=True)]
    line("Higher implicit DPO reward, after", [win(each) for each in moved])
    line("Baseline: fewer tokens", [win(len(b) - len(a)) for a, b in before])
    line("Baseline: more tokens", [win(len(a) - len(b)) for a, b in before])


def margin(pair):
    chosen, rejected = pair
    return sum(chosen) - sum(rejected)


def win(difference):
    return 0.5 if difference == 0 else float(difference > 0)


def interval(values, questions):
    """The pairs of one question are not independent, so the bootstrap draws whole questions."""
    grouped = defaultdict(list)
    for question, value in zip(questions, values, strict=True):
        grouped[question].append(value)
    groups, draw = list(grouped.values()), random.Random(SEED)
    means = sorted(
        fmean(value for group in draw.choices(groups, k=len(groups)) for value in group)
        for _ in range(RESAMPLES)
    )
    return means[RESAMPLES // 40], means[-RESAMPLES // 40]


if __name__ == "__main__":
    main()
