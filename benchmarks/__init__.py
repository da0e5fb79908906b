"""Every figure that the manual states. ``python -m benchmarks --help`` lists the parts."""
