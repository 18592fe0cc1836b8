"""The learnt baselines that reviewers ask for: a neural network, trees, and a tuned kNN."""
