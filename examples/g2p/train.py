"""Trains g2p.yaml on CMUdict, and scores it on held-out words. See docs/tutorial.md."""

import argparse
import importlib
import runpy
from pathlib import Path
from typing import Any

import numpy as np
from lexicon import PHONEMES, error_rates, in_buckets, load_lexicons, make_batch
from matplotlib.figure import Figure
from tqdm import tqdm

import codegen

SPEC = Path(__file__).with_name("g2p.yaml")


def pronounce(search: Any, words: list[str]) -> dict[str, list[str]]:
    """The best hypothesis of a beam search, for each word."""
    found = {}
    for pairs in tqdm(in_buckets({word: [[]] for word in words}, 0), "searching"):
        best = search(make_batch(pairs))["decoder"].numpy()[:, 0]
        for (word, _), labels in zip(pairs, best, strict=True):
            # The end label and the padding are both 0.
            found[word] = [PHONEMES[label] for label in labels if label]
    return found


def plot_curve(losses: list[float], path: Path) -> None:
    figure = Figure(figsize=(6, 3.2), layout="constrained")
    axes = figure.subplots()
    axes.semilogy(losses, color="lightsteelblue", linewidth=0.5, label="each batch")
    parts = np.array_split(np.arange(len(losses)), min(len(losses), 60))
    means = [np.mean(np.take(losses, part)) for part in parts]
    axes.plot([part.mean() for part in parts], means, label="mean")
    axes.set(xlabel="step", ylabel="training loss (nats per label)")
    axes.yaxis.set_major_formatter("{x:g}")
    axes.legend()
    figure.savefig(path)


def plot_alignment(alignment: Any, word: str, spoken: list[str], path: Path) -> None:
    figure = Figure(figsize=(5, 4), layout="constrained")
    axes = figure.subplots()
    image = axes.imshow(alignment, cmap="Blues", vmin=0, vmax=1)
    axes.set_xticks(range(len(word)), list(word))
    axes.set_yticks(range(len(spoken) + 1), [*spoken, "end"])
    figure.colorbar(image, label="attention weight")
    figure.savefig(path)


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--target", choices=["tensorflow", "torch"], default="tensorflow"
    )
    parser.add_argument("--folder", type=Path, default=Path("build", "g2p"))
    parser.add_argument("--weights", type=Path, help="score these, and do not train")
    parser.add_argument("--steps", type=int, default=3000, help="in all runs together")
    parser.add_argument("--words", type=int, help="score only so many held-out words")
    args = parser.parse_args(arguments)
    if args.steps < 1 or (args.words is not None and args.words < 1):
        parser.error("--steps and --words must be at least 1")

    framework = importlib.import_module(f"in_{args.target}")
    network = codegen.load(SPEC)
    args.folder.mkdir(parents=True, exist_ok=True)
    source = args.folder / "g2p.py"
    source.write_text(network.render(args.target), encoding="utf-8")
    model = runpy.run_path(str(source))["Model"](seed=0)

    training, held_out = load_lexicons()
    print(f"{len(training)} words to train on, {len(held_out)} held out")
    if args.weights:
        model.load_weights(str(args.weights))
    else:
        # Under the model hash, an edited spec never meets another model's checkpoint.
        checkpoints = args.folder / network.hash[:12]
        losses = framework.train(model, training, args.steps, checkpoints)
        model.save_weights(str(args.folder / "weights.npz"))
        plot_curve(losses, args.folder / "curve.png")

    found = pronounce(framework.searcher(model), list(held_out)[: args.words])
    lines = (f"{word} {' '.join(found[word])}\n" for word in sorted(found))
    (args.folder / "found.txt").write_text("".join(lines), encoding="utf-8")
    per, wer = error_rates(found, held_out)
    print(
        f"{len(found)} words: phoneme error rate {per:.2%}, word error rate {wer:.2%}"
    )

    word = min(found, key=lambda word: (abs(len(word) - 12), word))
    batch = make_batch([(word, found[word])])
    alignment = framework.outputs(model, batch)["alignment"][0].numpy()
    plot_alignment(alignment, word, found[word], args.folder / "alignment.png")
    print(f"The model and all results are in {args.folder}")


if __name__ == "__main__":
    main()
