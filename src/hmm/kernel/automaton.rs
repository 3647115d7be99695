//! A model's transitions as a graph whose nodes are contexts, or groups of contexts with the same future.

use std::ops::Range;

use super::semiring::Semiring;
use crate::hmm::Hmm;

#[derive(Debug, Clone, Copy)]
pub struct Edge {
    /// The node at the edge's other end.
    pub node: usize,
    pub weight: f64,
}

/// Three contexts that differ only in their oldest state, and the three that can follow any of them.
///
/// The steps of a full automaton of three states fall apart into these, as in a Viterbi decoder's trellis.
/// Each loads three messages for nine edges, and has no loop whose length the compiler does not know.
#[derive(Debug, Clone, Copy)]
pub struct Butterfly {
    pub before: [usize; 3],
    /// The node that each next state leads to.
    pub after: [usize; 3],
    /// The edges' weights, by the node after and then by the node before.
    pub weights: [[f64; 3]; 3],
}

/// The step to one position, from the nodes before it to the nodes after it.
#[derive(Debug, Clone)]
pub struct Layer {
    /// For each node before, one edge for each state.
    pub outgoing: Vec<Edge>,
    /// The same edges, sorted by the node after.
    pub incoming: Vec<Edge>,
    /// For each incoming edge, its cell in the model's table.
    pub cells: Vec<usize>,
    /// For each node after, its part of `incoming`.
    pub edges_into: Vec<Range<usize>>,
    /// For each state, the nodes after whose newest state it is.
    pub nodes_of: Vec<Range<usize>>,
    /// For each context, the node after the step that holds it.
    pub node_of: Vec<usize>,
    /// All the edges once more, where the layer has this form. Otherwise it is empty.
    pub butterflies: Vec<Butterfly>,
    /// The numbers of nodes before and after the step.
    pub before: usize,
    pub after: usize,
}

/// One layer for each of a sequence's first positions, and a last one for all the others.
#[derive(Debug, Clone)]
pub struct Automaton {
    pub layers: Vec<Layer>,
}

impl Automaton {
    /// A node for every context: training needs their counts apart.
    pub fn full<R: Semiring>(model: &Hmm) -> Self {
        Self::new::<R>(model, every_context(model, depth(model)))
    }

    /// The fewest nodes that give every path its probability, by Moore's refinement.
    pub fn minimal<R: Semiring>(model: &Hmm) -> Self {
        let (states, contexts) = (model.states(), model.states().pow(depth(model) as u32));
        let table = model.table_at(depth(model));
        let row = |context: usize| {
            table[context * states % table.len()..][..states].iter().map(|cell| cell.to_bits())
        };
        let mut nodes = rank_by_key(contexts, |context| (context % states, row(context).collect::<Vec<_>>()));
        for _ in 1..depth(model) {
            nodes = rank_by_key(contexts, |context| {
                (nodes[context], &nodes[context * states % contexts..][..states])
            });
        }
        // Where no contexts merge, the full automaton's order lets the passes read their messages in sequence.
        if nodes.contains(&(contexts - 1)) { Self::full::<R>(model) } else { Self::new::<R>(model, nodes) }
    }

    fn new<R: Semiring>(model: &Hmm, steady: Vec<usize>) -> Self {
        let depth = depth(model);
        let nodes = |length| if length < depth { every_context(model, length) } else { steady.clone() };
        Self { layers: (0..=depth).map(|at| Layer::new::<R>(model, at, &nodes(at), nodes(at + 1))).collect() }
    }

    pub fn steady(&self) -> &Layer {
        &self.layers[self.layers.len() - 1]
    }

    /// The layers of a chunk, of which the last repeats.
    pub fn layers_from(&self, sequence_start: bool) -> &[Layer] {
        &self.layers[if sequence_start { 0 } else { self.layers.len() - 1 }..]
    }

    pub fn widest(&self) -> usize {
        self.layers.iter().fold(0, |widest, layer| widest.max(layer.after))
    }
}

impl Layer {
    fn new<R: Semiring>(model: &Hmm, position: usize, node_before: &[usize], node_of: Vec<usize>) -> Self {
        let (states, table) = (model.states(), model.table_at(position));
        let representatives = representatives(node_before);
        let cell_of = |edge: usize| representatives[edge / states] * states + edge % states;
        let outgoing: Vec<_> = (0..representatives.len() * states)
            .map(cell_of)
            .map(|cell| Edge {
                node: node_of[cell % node_of.len()],
                weight: R::from_probability(table[cell % table.len()]),
            })
            .collect();
        let mut sorted: Vec<_> = (0..outgoing.len()).collect();
        sorted.sort_by_key(|&edge| outgoing[edge].node);
        let newest: Vec<_> = self::representatives(&node_of).iter().map(|context| context % states).collect();
        let first_into = |node| sorted.partition_point(|&edge| outgoing[edge].node < node);
        let first_of = |state| newest.partition_point(|&newest| newest < state);
        let incoming: Vec<_> =
            sorted.iter().map(|&edge| Edge { node: edge / states, ..outgoing[edge] }).collect();
        let is_full =
            states == 3 && node_of.len() > 3 && [representatives.len(), newest.len()] == [node_of.len(); 2];
        let butterfly = |&after: &[usize; 3]| {
            let edges = after.map(|node| incoming.as_chunks::<3>().0[node]);
            let weights = edges.map(|edges| edges.map(|edge| edge.weight));
            Butterfly { before: edges[0].map(|edge| edge.node), after, weights }
        };
        Self {
            butterflies: if is_full {
                node_of.as_chunks().0.iter().map(butterfly).collect()
            } else {
                Vec::new()
            },
            incoming,
            cells: sorted.iter().map(|&edge| cell_of(edge) % table.len()).collect(),
            nodes_of: (0..states).map(|state| first_of(state)..first_of(state + 1)).collect(),
            edges_into: (0..newest.len()).map(|node| first_into(node)..first_into(node + 1)).collect(),
            before: representatives.len(),
            after: newest.len(),
            outgoing,
            node_of,
        }
    }

    /// Whether it has three states and one node for each, before and after.
    #[inline(always)]
    pub fn is_dense(&self) -> bool {
        (self.nodes_of.len(), self.before, self.after) == (3, 3, 3)
    }

    /// For each node after the step, the node of the `coarser` layer that holds its contexts.
    pub fn nodes_in(&self, coarser: &Self) -> Vec<usize> {
        representatives(&self.node_of).into_iter().map(|context| coarser.node_of[context]).collect()
    }
}

/// Nodes must know their newest state, so a mixture is run as a model of order 1.
fn depth(model: &Hmm) -> usize {
    model.order().max(1)
}

fn every_context(model: &Hmm, length: usize) -> Vec<usize> {
    rank_by_key(model.states().pow(length as u32), |context| (context % model.states(), context))
}

/// Gives each context the rank of its key among the distinct keys.
fn rank_by_key<Key: Ord>(contexts: usize, key: impl Fn(usize) -> Key) -> Vec<usize> {
    let keys: Vec<_> = (0..contexts).map(key).collect();
    let mut distinct: Vec<_> = keys.iter().collect();
    distinct.sort_unstable();
    distinct.dedup();
    keys.iter().map(|key| distinct.partition_point(|&other| other < key)).collect()
}

/// One context of each node.
fn representatives(node_of: &[usize]) -> Vec<usize> {
    let mut representatives = vec![0; node_of.iter().max().map_or(0, |last| last + 1)];
    node_of.iter().enumerate().for_each(|(context, &node)| representatives[node] = context);
    representatives
}
