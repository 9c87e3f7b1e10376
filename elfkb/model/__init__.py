"""The representation: variables, bits, patterns, rules and prediction."""
