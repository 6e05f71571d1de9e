"""Naive Bayes as functions of counts, in log space. No I/O; one likelihood per module."""
