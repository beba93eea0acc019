"""Subtypes from somatic mutations smoothed over a protein network, tested against a shuffled-mutation null."""
