"""The benchmarks; `python -m benches --help` says how to run them."""
