//! The tree search against the enumeration of all trees.

use std::collections::BTreeSet;

use parsicnv::context::{ContextTree, TreePrior, check_size};
use parsicnv::random::stream;
use rand::RngExt;

/// Sets of states, oldest first.
type Leaf = Vec<Vec<usize>>;

fn partitions(states: usize) -> Vec<Vec<Vec<usize>>> {
    let Some(last) = states.checked_sub(1) else { return vec![vec![]] };
    let extend = |parts: Vec<Vec<usize>>| {
        (0..=parts.len()).map(move |joined| {
            let mut parts = parts.clone();
            parts.resize(parts.len().max(joined + 1), vec![]);
            parts[joined].push(last);
            parts
        })
    };
    partitions(last).into_iter().flat_map(extend).collect()
}

fn all_trees(states: usize, height: usize) -> Vec<Vec<Leaf>> {
    if height == 0 {
        return vec![vec![vec![]]];
    }
    let subtrees = all_trees(states, height - 1);
    let add_child = |trees: Vec<Vec<Leaf>>, label: Vec<usize>| {
        let labelled = |leaf: &Leaf| leaf.iter().cloned().chain([label.clone()]).collect();
        let pairs = trees.iter().flat_map(|tree| subtrees.iter().map(move |subtree| (tree, subtree)));
        pairs
            .map(|(tree, subtree)| tree.iter().cloned().chain(subtree.iter().map(labelled)).collect())
            .collect()
    };
    partitions(states)
        .into_iter()
        .flat_map(|labels| labels.into_iter().fold(vec![vec![]], add_child))
        .collect()
}

fn score(states: usize, leaf: &Leaf, counts: &[f64], pseudocounts: &[f64]) -> f64 {
    let holds = |context: usize| {
        (0..).zip(leaf.iter().rev()).all(|(age, set)| set.contains(&(context / states.pow(age) % states)))
    };
    let row = |table: &[f64]| -> Vec<f64> {
        let contexts = (0..table.len() / states).filter(|&context| holds(context));
        (0..states).map(|next| contexts.clone().map(|context| table[context * states + next]).sum()).collect()
    };
    let (seen, prior) = (row(counts), row(pseudocounts));
    let total: f64 = seen.iter().chain(&prior).sum();
    let cells = seen
        .iter()
        .zip(&prior)
        .map(|(n, theta)| (n + theta) * ((n + theta) / total).ln() - libm::lgamma(*theta));
    cells.sum::<f64>() + libm::lgamma(prior.iter().sum())
}

fn leaves_of(tree: &ContextTree) -> BTreeSet<Leaf> {
    tree.leaves().iter().map(|leaf| leaf.iter().map(|set| set.states().collect()).collect()).collect()
}

#[test]
fn the_search_finds_the_best_of_all_trees() {
    let rng = &mut stream(1, &[]);
    for (states, height, number) in [(3, 1, 5), (3, 2, 205), (2, 3, 42), (5, 1, 52)] {
        let (trees, cells, mut sizes) =
            (all_trees(states, height), states.pow(height as u32 + 1), BTreeSet::new());
        assert_eq!(trees.len(), number);
        for _ in 0..60 {
            let (scale, log_phi) = (rng.random_range(1.0..150.0), rng.random_range(-12.0..2.0));
            let counts: Vec<_> = (0..cells).map(|_| scale * rng.random::<f64>()).collect();
            let pseudocounts: Vec<_> = (0..cells).map(|_| rng.random_range(0.05..2.0)).collect();
            let total = |tree: &[Leaf]| -> f64 {
                tree.iter().map(|leaf| score(states, leaf, &counts, &pseudocounts) + log_phi).sum()
            };
            let best = trees.iter().max_by(|a, b| total(a).total_cmp(&total(b))).unwrap();

            let prior = TreePrior::new(states, height, pseudocounts.clone()).unwrap();
            let found = prior.search(&counts, log_phi);
            assert_eq!(leaves_of(&found), best.iter().cloned().collect());
            let table = prior.estimate(&found, &counts);
            let fit: f64 =
                counts.iter().zip(&table).map(|(count, probability)| count * probability.ln()).sum();
            assert!((fit + prior.log_density(&found, &table, log_phi) - total(best)).abs() < 1e-8);
            sizes.insert(best.len());
        }
        assert!(sizes.len() >= 3, "the cases should call for trees of several sizes");
    }
}

#[test]
fn sizes_past_the_limits_are_refused() {
    for (states, highest) in [(2, 6), (3, 6), (4, 4), (5, 3), (6, 3), (7, 2), (8, 2)] {
        assert!(check_size(states, highest).is_ok() && check_size(states, highest + 1).is_err());
    }
    assert!(check_size(1, 1).is_err() && check_size(9, 0).is_err());
}
