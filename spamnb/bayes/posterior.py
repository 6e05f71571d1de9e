"""Bayes' rule: from priors and likelihoods to the probability of each class."""

import numpy as np
from numpy.typing import ArrayLike, NDArray


def probability_from_log_odds(log_odds: ArrayLike) -> NDArray[np.float64]:
    """The probability of the first of two classes, without overflow at any log-odds."""
    return np.exp(-np.logaddexp(0.0, np.negative(log_odds, dtype=np.float64)))


def log_priors(class_counts: ArrayLike) -> NDArray[np.float64]:
    """log P(class): each class's share of the examples, or equal shares if there are none."""
    counts = np.asarray(class_counts, dtype=np.float64)
    if not counts.any():
        counts = np.ones_like(counts)
    with np.errstate(divide="ignore"):
        return np.log(counts) - np.log(counts.sum())


def or_prior(log_joint: ArrayLike, log_prior: ArrayLike) -> NDArray[np.float64]:
    """Evidence that is impossible under every class favours none, so it leaves the prior."""
    joint = np.asarray(log_joint, dtype=np.float64)
    impossible = joint == -np.inf
    if not impossible.any():
        return joint
    return np.where(impossible.all(axis=-1, keepdims=True), log_prior, joint)


def log_posteriors(log_joint: ArrayLike, log_prior: ArrayLike) -> NDArray[np.float64]:
    """log P(class | evidence) from log P(class, evidence), with classes along the last axis."""
    # numpy reduces a few long columns far faster than many short rows.
    joint = np.asfortranarray(or_prior(log_joint, log_prior))
    shifted = joint - joint.max(axis=-1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis=-1, keepdims=True))


def bayes_rule(priors: ArrayLike, likelihoods: ArrayLike) -> NDArray[np.float64]:
    """P(class | evidence) from P(class) and P(evidence | class). It can be the next prior.

    >>> bayes_rule([0.005, 0.995], [0.99, 0.01]).round(2)
    array([0.33, 0.67])
    """
    log_prior = log_priors(priors)
    with np.errstate(divide="ignore"):
        return np.exp(log_posteriors(log_prior + np.log(likelihoods), log_prior))
