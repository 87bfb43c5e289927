"""What several tests share, and the benchmarks do not need."""
