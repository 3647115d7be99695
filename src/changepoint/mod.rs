//! Change-point methods: circular binary segmentation and penalised least squares.
