"""The default screen on relatives: false hits, power against GEMMA, and the mice's real traits.

Four traits with heritabilities from 0.2 to 0.8 take their genes from the odd chromosomes, so any
hit on an even one is false. The last trait lacks a third of its values.
"""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from common import header, row

import xysieve as xs
from xysieve.io.genotypes.kernels import pack

RUNS = 20
HERITABILITIES = np.array([0.2, 0.4, 0.6, 0.8])
SAMPLES, CHROMOSOMES, EACH = 1000, 10, 600
LINKED = 100  # variants that a child inherits together


def families(rng):
    """Sets of five siblings."""
    first, parts = 4 * (np.arange(SAMPLES) // 5), []
    for _ in range(CHROMOSOMES * EACH // LINKED):
        parents = rng.random((first[-1] + 4, LINKED)) < rng.uniform(0.05, 0.5, LINKED)
        parts.append(sum(parents[first + k + rng.integers(2, size=SAMPLES)] * 1 for k in (0, 2)))
    return np.hstack(parts), np.zeros(SAMPLES)


def populations(rng):
    """Three, with Fst = 0.05, and a fifth of the samples admixed. Their environments differ too."""
    ancestral = rng.uniform(0.05, 0.5, CHROMOSOMES * EACH)
    frequencies = rng.beta(19 * ancestral, 19 * (1 - ancestral), (3, len(ancestral)))
    ancestry = np.eye(3)[rng.integers(3, size=SAMPLES)]
    ancestry[::5] = rng.dirichlet(np.ones(3), SAMPLES // 5)
    return rng.binomial(2, ancestry @ frequencies), ancestry @ [-0.5, 0, 0.5]


def write_plink(stem, G, chromosomes):
    stem.with_suffix(".bed").write_bytes(
        b"\x6c\x1b\x01" + pack(np.ascontiguousarray(G.T, np.int8)).tobytes()
    )
    variants = (f"{x}\tv{k}\t0\t{k + 1}\tA\tG\n" for k, x in enumerate(chromosomes))
    stem.with_suffix(".bim").write_text("".join(variants))
    stem.with_suffix(".fam").write_text("".join(f"0 s{i} 0 0 1 -9\n" for i in range(len(G))))
    return stem.with_suffix(".bed")


def traits(rng, G, causal, environment):
    """Their genetic parts correlate at 0.5, and the rest not at all."""
    genes = G[:, rng.choice(np.flatnonzero(causal), 500, replace=False)]
    effects = rng.normal(size=(500, 4)) + rng.normal(size=(500, 1))
    genetic = (genes - genes.mean(axis=0)) @ effects
    Y = genetic / genetic.std(axis=0) * HERITABILITIES**0.5 + environment[:, None]
    return Y + rng.normal(size=Y.shape) * (1 - HERITABILITIES) ** 0.5


def on_null_variants(screening, null):
    """The inflation, and the hits at a family-wise 5%."""
    selection = screening.selection
    null = null & selection.table.scored
    inflation = selection.scorer.statistic.inflation(selection.table.parts.statistics[null])
    return inflation, np.sum(screening.pvalues[null] < 0.05 / null.sum())


def gemma(folder, arguments):
    subprocess.run(["gemma", *arguments.split()], cwd=folder, check=True, capture_output=True)


def planted(rng, folder, G, chromosomes, environment):
    """The mean −log₁₀ p of a variant that acts on two of three traits.

    Ours and that of its canonical part, and then those of GEMMA's Wald and likelihood ratio tests.
    """
    if not shutil.which("gemma"):
        return ["–"] * 4
    found = []
    for run in range(RUNS):
        Y = traits(rng, G, chromosomes % 2 == 1, environment)[:, :3]
        variant = rng.choice(np.flatnonzero((chromosomes % 2 == 0) & (G.std(axis=0) > 0.5)))
        Y += np.outer(G[:, variant] / G[:, variant].std(), [0.2, 0.15, 0])
        np.savetxt(folder / "Y.txt", Y)
        (folder / "variant.txt").write_text(f"v{variant}\n")
        if not run:
            gemma(folder, "-bfile all -p Y.txt -gk 1 -o k")
        gemma(folder, "-bfile all -p Y.txt -n 1 2 3 -k output/k.cXX.txt -snps variant.txt -lmm 4")
        theirs = pd.read_csv(folder / "output/result.assoc.txt", sep="\t")[["p_wald", "p_lrt"]]
        ours = xs.screen(folder / "all.bed", Y).selection
        canonical = ours.scorer.statistic.log_p(ours.table.parts.statistics[[variant]])[0]
        found.append(-np.r_[ours.log_p[variant], canonical, np.log(theirs.iloc[0])] / np.log(10))
    return [f"{x:.1f}" for x in np.mean(found, axis=0)]


def study(name, rng, G, chromosomes, environment):
    null, found = chromosomes % 2 == 0, []
    with tempfile.TemporaryDirectory() as folder:
        path = write_plink(Path(folder, "all"), G, chromosomes)
        for _ in range(RUNS):
            Y = traits(rng, G, ~null, environment)
            Y[rng.random(len(Y)) < 1 / 3, -1] = np.nan
            screens = xs.screen(path, Y, kinship="none"), xs.screen(path, Y)
            found.append([on_null_variants(x, null) for x in screens])
        strengths = planted(rng, Path(folder), G, chromosomes, environment)
    (plain, plain_hits), (inflation, hits) = np.transpose(found, (1, 2, 0))
    ignored = f"{plain.mean():.1f}", f"{plain_hits.mean():,.0f}"
    allowed = f"{inflation.mean():.2f} ({inflation.max():.2f})", f"{np.sum(hits > 0)} of {RUNS}"
    row(name, *ignored, *allowed, *strengths)


def real_traits(stem):
    analysis = xs.analyze(f"{stem}.bed", f"{stem}.fam")
    header(
        "The mice's six traits: GEMMA's chromosomes",
        "Lead",
        "Chromosome",
        "Position",
        "p",
        "Members",
        "Responses",
    )
    for x in analysis.signals[
        analysis.signals["chromosome"].astype(int).isin([1, 17])
    ].itertuples():
        row(x.predictor, x.chromosome, x.position, f"{x.p_value:.1e}", x.members, x.responses)
    print(f"\n{analysis.predictors['significant'].sum()} hits in {len(analysis.signals)} signals.")
    print("Heritabilities:", *analysis.responses["heritability"])
    lead = analysis.signals["predictor"][0]
    effect = analysis.coefficients.query("predictor == @lead and response == 'V1'").iloc[0]
    print(f"The effect of {lead} on CD8: {effect['estimate']:.2f} ± {effect['std_error']:.2f}")


def main():
    rng, stem = np.random.default_rng(0), Path(*sys.argv[1:2], "related_mice", "mice")
    header(
        "Heritable traits with no effect on the tested chromosomes",
        *["Samples", "Inflation, ignoring kinship", "False hits a run", "Inflation (worst run)"],
        *["Runs with a false hit", "Planted −log₁₀ p", "Its canonical part"],
        *["GEMMA's Wald test", "Its likelihood ratio"],
    )
    for simulate in families, populations:
        G, environment = simulate(rng)
        study(simulate.__name__, rng, G, 1 + np.arange(G.shape[1]) // EACH, environment)
    if stem.with_suffix(".bed").exists():
        mice = xs.read_table(f"{stem}.bed")
        placed = (mice.annotations["position"] > 0).to_numpy()
        chromosomes = mice.annotations["chromosome"].astype(int).to_numpy()[placed]
        study("mice", rng, np.asarray(mice)[:, placed], chromosomes, np.zeros(mice.shape[0]))
        real_traits(stem)


if __name__ == "__main__":
    main()
