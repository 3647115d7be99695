//! State-context trees, and the exact search for the most parsimonious one (Seifert et al. 2012).
//!
//! A *context* is the last `height` states. It is numbered like a number in base `states`, with the oldest
//! state as its first digit. A *table* has one row for each context and one column for each next state.
//!
//! ```
//! use parsicnv::context::TreePrior;
//!
//! // States 0 and 1 are followed alike, so the search fuses them.
//! let counts = [90.0, 5.0, 5.0, 88.0, 6.0, 6.0, 5.0, 5.0, 90.0];
//! let tree = TreePrior::new(3, 1, vec![1.0; 9])?.search(&counts, -5.0);
//! assert_eq!(tree.leaves().len(), 2);
//! # Ok::<(), parsicnv::Error>(())
//! ```

mod prior;
mod search;
mod tree;

pub use prior::TreePrior;
pub use tree::{ContextTree, Leaf, StateSet};

use crate::Result;
use crate::error::ensure;

pub const MAX_STATES: usize = 8;
pub const MAX_ORDER: usize = 6;
/// The search visits `(2^states - 1)^order` leaves in every training step.
const MAX_SEARCHED_LEAVES: usize = 1 << 18;

/// Refuses a number of states, or an order at that number, that is past the limits.
pub fn check_size(states: usize, order: usize) -> Result<()> {
    ensure!((2..=MAX_STATES).contains(&states), "a model has 2 to {MAX_STATES} states; got {states}");
    let limit = MAX_ORDER.min(MAX_SEARCHED_LEAVES.ilog((1 << states) - 1) as usize);
    ensure!(order <= limit, "order {order} is past the limit of {limit} for {states} states");
    Ok(())
}
