"""RT rules, cross-validation, the noise ceiling and inference. Arrays in and out; no torch."""
