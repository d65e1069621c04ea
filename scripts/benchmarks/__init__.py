"""The parts of `scripts/benchmark.py`. Each prints a Markdown table."""
