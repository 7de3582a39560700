"""The method, transcribed as plainly as possible: float64, the whole grid, no shared code."""

from itertools import product

import nibabel as nib
import numpy as np
from scipy import ndimage, stats


def on_grid(image, shape, voxel_mm):
    """A NIfTI map in RAS order, clamped, resampled and padded."""
    image = nib.as_closest_canonical(image)
    values = image.get_fdata().clip(0, 1)
    steps = voxel_mm / nib.affines.voxel_sizes(image.affine)
    if not np.allclose(steps, 1):
        old = np.array(values.shape)
        new = np.round(old / steps).astype(int)
        offset = (old - 1) / 2 - steps * (new - 1) / 2
        values = ndimage.affine_transform(values, steps, offset, new, order=1, mode="nearest")
    values[values < 0.001] = 0
    spare = np.array(shape) - values.shape
    return np.pad(values, [(n // 2, n - n // 2) for n in spare])


def moments(volume, axis):
    lines = np.moveaxis(volume, axis, -1)
    channels = np.zeros((4, *lines.shape[:2]))
    channels[0], channels[1] = lines.mean(-1), lines.std(-1, ddof=1)
    for row, column in np.argwhere(lines.any(-1)):
        filled = np.flatnonzero(lines[row, column])
        span = lines[row, column, filled[0] : filled[-1] + 1]
        n, deviations = len(span), span - span.mean()
        if n >= 8 and span.min() < span.max():
            for k, excess in ((3, 0), (4, 3)):
                ratio = (deviations**k).sum() / (deviations**2).sum() ** (k / 2)
                channels[k - 1, row, column] = n ** (k / 2 - 1) * ratio - excess
    return channels


def eigenslices(volume, axis):
    """All of them, by a singular value decomposition, and their eigenvalues."""
    slices = np.moveaxis(volume, axis, -1)
    matrix = slices.reshape(-1, slices.shape[-1])
    _, singular, vectors = np.linalg.svd(matrix[matrix.any(axis=1)], full_matrices=False)
    spare = max(0, 17 - len(singular))
    eigenvalues, vectors = np.pad(singular**2, (0, spare)), np.pad(vectors, [(0, spare), (0, 0)])
    for vector, eigenvalue in zip(vectors, eigenvalues, strict=True):
        if eigenvalue < 1e-6 * eigenvalues[0]:
            vector[:] = 0
        elif abs(vector.sum()) >= 1e-4:
            vector *= np.sign(vector.sum())
        else:
            vector *= np.sign(vector[abs(vector) > abs(vector).max() / 2][0])
    return (vectors @ matrix.T).reshape(-1, *slices.shape[:2]), eigenvalues


def channel_errors(channels, volume, axis):
    """Each of the 20 channels' largest error, as a share of its range.

    Eigenslices with nearly tied eigenvalues only have to lie in the span of their group.
    """
    expected_slices, eigenvalues = eigenslices(volume, axis)
    expected = [*moments(volume, axis), *expected_slices[:16]]
    groups = np.cumsum([0, *(-np.diff(eigenvalues) >= 1e-3 * eigenvalues[:-1])])
    for k in range(16):
        basis = expected_slices[groups == groups[k]]
        if len(basis) > 1:
            basis = basis.reshape(len(basis), -1).T
            within = basis @ np.linalg.lstsq(basis, channels[4 + k].ravel())[0]
            length = np.linalg.norm(expected[4 + k]) / max(np.linalg.norm(within), 1e-30)
            expected[4 + k] = (within * length).reshape(channels[0].shape)
    return np.array(
        [
            abs(got - want).max() / max(np.ptp(want), abs(want).max(), 1e-9)
            for got, want in zip(channels, expected, strict=True)
        ]
    )


def grey_matter(t1, voxel_mm):
    """Steps 1 to 8 of docs/segmentation.md, for a small RAS image with cubic voxels."""
    mask = t1 > 0
    x = np.log1p(t1[mask] / np.median(t1[mask]) * 1000.0).astype(float)
    coupling = np.zeros((3, 3, 3))
    for step in product((-1, 0, 1), repeat=3):
        if 1 <= np.abs(step).sum() <= 2:
            coupling[tuple(np.add(step, 1))] = 1 / (np.linalg.norm(step) * voxel_mm)

    def image(listed):
        full = np.zeros(t1.shape)
        full[mask] = listed
        return full

    def refit(y, q):
        m = (q @ y / q.sum(1))[:, None]
        return m, ((q * (y - m) ** 2).sum(1) / q.sum(1))[:, None]

    def weights(y, m, v, prior=1):
        q = stats.norm.pdf(y, m, v**0.5) * prior + 1e-300
        return q / q.sum(0)

    def unbiased(q, m, v):
        sd = 10.2 / voxel_mm
        r, s = (
            ndimage.gaussian_filter(image(terms.sum(0)), sd, mode="constant", radius=2 * int(sd))
            for terms in (q * (x - m) / v, q / v)
        )
        bias = r[mask] / s[mask]
        return x - bias + bias.mean()

    quartiles = np.sort(x)[[int(p * len(x)) for p in (0.25, 0.5, 0.75)]]
    q = np.eye(3)[abs(x - quartiles[:, None]).argmin(0)].T
    for _ in range(19):
        m, v = refit(x, q)
        q = weights(x, m, v)
    y = unbiased(q, m, v)
    for round_number in range(1, 9):
        beta = 0.02 if round_number <= 5 else 0.1
        for _ in range(5):
            around = [ndimage.convolve(image(k), coupling, mode="constant")[mask] for k in q]
            q = weights(y, m, v, np.exp(beta * np.array(around)))
        if round_number <= 4:
            y = unbiased(q, m, v)
        m, v = refit(y, q)

    z = np.exp(y)
    m, v = refit(z, q[np.argsort(m.ravel())])
    a = np.arange(101)[:, None] / 100
    pairs = [(0, 1), (0, 2), (1, 2)]
    mixed = [
        stats.norm.pdf(z, a * m[i] + (1 - a) * m[j], np.sqrt(a**2 * v[i] + (1 - a) ** 2 * v[j]))
        for i, j in pairs
    ]
    likelihoods = [*stats.norm.pdf(z, m, v**0.5), *(0.01 * f.sum(0) for f in mixed)]
    likelihoods = np.stack([image(each) for each in likelihoods], axis=-1)
    affinity = np.full((7, 6), -1.0)
    affinity[6] = 0  # outside the brain
    np.fill_diagonal(affinity, 2)
    for label, pair in enumerate(pairs, start=3):
        affinity[label, pair] = affinity[pair, label] = 1
    padded = np.pad(np.where(mask, likelihoods.argmax(-1), 6), 1, constant_values=6)
    for i, j, k in sorted(np.argwhere(mask).tolist(), key=lambda at: (at[2], at[1], -at[0])):
        pull = np.tensordot(coupling, affinity[padded[i : i + 3, j : j + 3, k : k + 3]], 3)
        padded[i + 1, j + 1, k + 1] = (likelihoods[i, j, k] * np.exp(0.3 * pull)).argmax()
    labels = padded[1:-1, 1:-1, 1:-1][mask]
    fractions = [1, 1 - mixed[0].argmax(0) / 100, mixed[2].argmax(0) / 100]
    return image(np.select([labels == 1, labels == 3, labels == 5], fractions))


def ridge(features, ages, new_features):
    """As least squares with an extra row for each weight. The intercept has no penalty."""
    penalty = 0.03 * features.var(axis=0).sum()
    count = features.shape[1]
    design = np.block(
        [[features, np.ones((len(ages), 1))], [penalty**0.5 * np.eye(count, count + 1)]]
    )
    *weights, intercept = np.linalg.lstsq(design, np.pad(ages, (0, count)))[0]
    return new_features @ weights + intercept


def stretched_ridge(features, ages, new, share=0.2):
    """By refitting without each scan in turn."""
    penalty = share * np.square(features - features.mean(axis=0)).sum(axis=1).mean()

    def predicted(rows, scans):
        design = np.column_stack([np.ones(len(ages)), features])[rows]
        penalties = np.diag([0, *[penalty] * features.shape[1]])
        line = np.linalg.solve(design.T @ design + penalties, design.T @ ages[rows])
        return line[0] + scans @ line[1:]

    everyone = np.arange(len(ages))
    left_out = [predicted(everyone != n, features[n]) for n in everyone]
    stretch = np.clip(np.polyfit(left_out, ages, 1)[0], 1, 1.5)
    return ages.mean() + stretch * (predicted(everyone, new) - ages.mean())
