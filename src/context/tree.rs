//! State-context trees, and the pooling of rows over their leaves.

/// A non-empty set of states, one bit each.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct StateSet(pub(super) usize);

impl StateSet {
    pub fn single(state: usize) -> Self {
        Self(1 << state)
    }

    pub fn all(states: usize) -> Self {
        Self((1 << states) - 1)
    }

    pub fn states(self) -> impl Iterator<Item = usize> {
        (0..super::MAX_STATES).filter(move |state| self.0 >> state & 1 == 1)
    }
}

/// The labels on the way from a leaf to the root, so the oldest state's first.
pub type Leaf = Vec<StateSet>;

/// A partition of the contexts into leaves, whose contexts share one row of transition probabilities.
///
/// The root's children stand for the current state, theirs for the state before it, and so on.
/// The labels of siblings partition the states.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ContextTree {
    states: usize,
    leaves: Vec<Leaf>,
}

impl ContextTree {
    /// One leaf for each context: the full higher-order model.
    pub fn complete(states: usize, height: usize) -> Self {
        Self::grow(states, height, |_| (0..states).map(StateSet::single).collect())
    }

    /// One leaf for all contexts: a mixture.
    pub fn fused(states: usize, height: usize) -> Self {
        Self::grow(states, height, |_| vec![StateSet::all(states)])
    }

    /// Builds a tree from the root down. `children` partitions the states below the node with the given labels.
    pub(super) fn grow(
        states: usize,
        height: usize,
        children: impl Fn(&[StateSet]) -> Vec<StateSet>,
    ) -> Self {
        let mut leaves = vec![Leaf::new()];
        for _ in 0..height {
            let below = |node: &Leaf| {
                children(node).into_iter().map(|set| [&[set], &node[..]].concat()).collect::<Vec<_>>()
            };
            leaves = leaves.iter().flat_map(below).collect();
        }
        Self { states, leaves }
    }

    pub fn leaves(&self) -> &[Leaf] {
        &self.leaves
    }

    /// The numbers of the contexts in a leaf.
    pub fn contexts(&self, leaf: &[StateSet]) -> Vec<usize> {
        leaf.iter().fold(vec![0], |older, set| {
            older
                .iter()
                .flat_map(|context| set.states().map(move |state| context * self.states + state))
                .collect()
        })
    }

    /// The sum of a table's rows over the contexts in a leaf.
    pub fn pooled(&self, leaf: &[StateSet], table: &[f64]) -> Vec<f64> {
        let contexts = self.contexts(leaf);
        (0..self.states)
            .map(|next| contexts.iter().map(|context| table[context * self.states + next]).sum())
            .collect()
    }

    /// The table in which each context has its leaf's pooled row, scaled to sum to 1.
    pub fn probabilities(&self, weights: &[f64]) -> Vec<f64> {
        let mut table = vec![0.0; weights.len()];
        for leaf in &self.leaves {
            let row = self.pooled(leaf, weights);
            let total: f64 = row.iter().sum();
            for context in self.contexts(leaf) {
                for (cell, weight) in table[context * self.states..].iter_mut().zip(&row) {
                    *cell = weight / total;
                }
            }
        }
        table
    }
}
