"""Measuring a classifier on labelled examples, and showing what was found."""
