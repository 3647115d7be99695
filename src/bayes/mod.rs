//! The four-state Bayesian hidden Markov model.
