//! The hidden Markov model over copy-number levels behind the default caller.
