//! Dynamic programming over the extended tree, in which every node has a child for each non-empty set of states.
//!
//! The nodes of one depth are numbered in base `2^states - 1`, with the current state's set as the first digit.

use super::{ContextTree, MAX_STATES, StateSet};

/// Sums a table's rows over every leaf of the extended tree.
pub fn pool_every_leaf(states: usize, height: usize, table: &[f64]) -> Vec<f64> {
    let sets = StateSet::all(states).0;
    let mut pooled = table.to_vec();
    // Each round turns the newest state that is still single into a set, which leaves every node a smaller table.
    for older in (0..height as u32).rev() {
        let size = states.pow(older + 1);
        let mut next = vec![0.0; pooled.len() / states * sets];
        for (node, children) in pooled.chunks(size * states).zip(next.chunks_mut(size * sets)) {
            for (set, child) in (1..).map(StateSet).zip(children.chunks_mut(size)) {
                for state in set.states() {
                    for (sums, rows) in child.chunks_mut(states).zip(node.chunks(states * states)) {
                        sums.iter_mut().zip(&rows[state * states..]).for_each(|(sum, cell)| *sum += cell);
                    }
                }
            }
        }
        pooled = next;
    }
    pooled
}

/// The tree whose leaves have the highest sum of `leaf_scores`.
pub fn best_tree(states: usize, height: usize, leaf_scores: Vec<f64>) -> ContextTree {
    let sets = StateSet::all(states).0;
    let mut partitions = Partitions::new();
    let mut depths = vec![leaf_scores];
    for _ in 1..height {
        depths.insert(0, depths[0].chunks(sets).map(|children| partitions.best_score(children)).collect());
    }
    ContextTree::grow(states, height, |labels| {
        let node = labels.iter().rev().fold(0, |node, set| node * sets + set.0 - 1);
        Partitions::new().best_parts(&depths[labels.len()][node * sets..][..sets])
    })
}

/// Finds the best partition of every subset in turn, which takes `3^states` steps rather than a Bell number.
struct Partitions {
    scores: [f64; 1 << MAX_STATES],
    /// The part that holds the subset's lowest state.
    first_parts: [usize; 1 << MAX_STATES],
}

impl Partitions {
    fn new() -> Self {
        Self { scores: [0.0; _], first_parts: [0; _] }
    }

    /// `children[set - 1]` is the score of that set as a part. Ties go to the coarser partition.
    fn best_score(&mut self, children: &[f64]) -> f64 {
        for subset in 1..=children.len() {
            let others = subset & (subset - 1);
            (self.scores[subset], self.first_parts[subset]) = (children[subset - 1], subset);
            let mut rest = others;
            while rest > 0 {
                let score = children[subset - rest - 1] + self.scores[rest];
                if score > self.scores[subset] {
                    (self.scores[subset], self.first_parts[subset]) = (score, subset - rest);
                }
                rest = (rest - 1) & others;
            }
        }
        self.scores[children.len()]
    }

    fn best_parts(mut self, children: &[f64]) -> Vec<StateSet> {
        self.best_score(children);
        let (mut rest, mut parts) = (children.len(), Vec::new());
        while rest > 0 {
            parts.push(StateSet(self.first_parts[rest]));
            rest -= self.first_parts[rest];
        }
        parts
    }
}
