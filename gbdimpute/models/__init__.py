"""What each country model is: terms, kernels, priors and likelihoods. No sampling here."""
