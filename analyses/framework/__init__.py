"""The framework of every analysis: parameters, inputs, matrix blocks, tasks, random streams and result storage."""
