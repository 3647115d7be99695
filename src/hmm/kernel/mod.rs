//! The tuned forward-backward and Viterbi passes.
//!
//! - Three states fill a vector badly, so the lanes hold different *stretches* of sequence ([`stretch`]).
//!   Their messages at the seams are guessed, checked, and corrected where the guess was off ([`seams`]).
//! - The backward pass runs first ([`backward`]), on the smallest automaton that the transitions allow
//!   ([`automaton`]). Only its messages are stored, for one block at a time.
//! - The forward pass then uses them up: for posteriors and counts ([`forward`]), or for a path ([`viterbi`]).
//! - Sums are scaled rather than logarithmic, and a floor keeps them from denormal numbers ([`semiring`]).

mod automaton;
mod backward;
mod forward;
mod frame;
mod seams;
mod semiring;
mod shape;
mod stretch;
mod viterbi;

pub use forward::{expectations, posterior};
pub use semiring::can_sum;
pub use stretch::WarmUp;
pub use viterbi::Viterbi;
