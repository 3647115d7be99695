//! The tuned forward-backward and Viterbi passes.
//!
//! - Three states fill a vector badly, so the lanes hold different *chunks* of sequence ([`chunk`]).
//!   Their messages at the seams are guessed, checked, and corrected where the guess was off ([`seams`]).
//! - The backward pass runs first ([`backward`]), on the smallest automaton that the transitions allow
//!   ([`automaton`]). Only its messages are stored, for one block at a time.
//! - The forward pass then uses them up: for posteriors and counts ([`forward`]), or for a path ([`viterbi`]).
//! - Permutation tests put different shuffles in the lanes instead ([`shuffles`]).
//! - Sums are scaled rather than logarithmic, and a floor keeps them from denormal numbers ([`semiring`]).

mod automaton;
mod backward;
mod chunk;
mod forward;
mod frame;
mod seams;
mod semiring;
mod shape;
mod shuffles;
mod viterbi;

pub use chunk::WarmUp;
pub use forward::{expectations, posterior};
pub use semiring::is_safe_to_scale;
pub use shuffles::{SHUFFLES_PER_DEAL, Shuffles, shuffled_order, signed_score};
pub use viterbi::Viterbi;
