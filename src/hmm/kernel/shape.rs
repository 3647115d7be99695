//! A layer whose sizes the compiler knows, so that the usual models get loops without overhead.

use std::ops::Range;

use super::automaton::{Edge, Layer};

/// `STATES` is 0 where it is not known. A `DENSE` layer has one node for each state, before and after.
#[derive(Clone, Copy)]
pub struct Shaped<'a, const STATES: usize, const DENSE: bool>(pub &'a Layer);

/// Evaluates an expression with `$shaped` bound to the most specific view of a layer.
macro_rules! with_shape {
    ($layer:expr, $shaped:ident => $body:expr) => {{
        use $crate::hmm::kernel::shape::Shaped;
        let layer = $layer;
        match layer.nodes_of.len() {
            3 if layer.is_dense() => {
                let $shaped = Shaped::<3, true>(layer);
                $body
            }
            3 => {
                let $shaped = Shaped::<3, false>(layer);
                $body
            }
            _ => {
                let $shaped = Shaped::<0, false>(layer);
                $body
            }
        }
    }};
}
pub(super) use with_shape;

pub trait Shape: Copy {
    const DENSE: bool;

    fn layer(&self) -> &Layer;
    fn states(self) -> usize;

    #[inline(always)]
    fn before(self) -> usize {
        if Self::DENSE { self.states() } else { self.layer().before }
    }

    #[inline(always)]
    fn after(self) -> usize {
        if Self::DENSE { self.states() } else { self.layer().after }
    }

    #[inline(always)]
    fn nodes_of(self, state: usize) -> Range<usize> {
        if Self::DENSE { state..state + 1 } else { self.layer().nodes_of[state].clone() }
    }

    #[inline(always)]
    fn edges_into(self, node: usize) -> Range<usize> {
        if Self::DENSE {
            node * self.states()..(node + 1) * self.states()
        } else {
            self.layer().edges_into[node].clone()
        }
    }

    #[inline(always)]
    fn outgoing(&self) -> &[Edge] {
        &self.layer().outgoing[..self.before() * self.states()]
    }

    #[inline(always)]
    fn incoming(&self) -> &[Edge] {
        &self.layer().incoming[..self.before() * self.states()]
    }

    /// The far end of the `rank`-th edge into or out of a node.
    #[inline(always)]
    fn other_node(self, edge: &Edge, rank: usize) -> usize {
        if Self::DENSE { rank } else { edge.node }
    }
}

impl<const STATES: usize, const DENSE: bool> Shape for Shaped<'_, STATES, DENSE> {
    const DENSE: bool = DENSE;

    #[inline(always)]
    fn layer(&self) -> &Layer {
        self.0
    }

    #[inline(always)]
    fn states(self) -> usize {
        if STATES > 0 { STATES } else { self.0.nodes_of.len() }
    }
}
