"""The speed benchmark. From the project's root: python -m core.benchmarks.speed --help"""
