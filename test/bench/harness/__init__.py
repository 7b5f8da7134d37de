"""What the benchmark's scenarios are written with."""
