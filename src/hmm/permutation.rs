//! Score-values: how a Viterbi segment compares with those of shuffled profiles (Seifert et al. 2009).

use rayon::prelude::*;

use super::kernel::Viterbi;
use super::runs::Sides;
use super::{Class, Hmm};
use crate::error::ensure;
use crate::{Monitor, Profile, Result, random};

/// A maximal run of one class among a sequence's observed probes.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Segment {
    pub class: Class,
    /// The sum of its log-ratios; 0 for a neutral one, which is not rated.
    pub score: f64,
    /// The share of the shuffles' segments of its class that are at least as extreme; 0 if they have none.
    pub score_value: Option<f64>,
    /// The least false discovery rate of any cut-off that keeps it.
    pub q_value: Option<f64>,
}

/// The Viterbi segments in order, their sides corrected, with Score-values and q-values unless neutral.
pub fn score_segments(
    model: &Hmm,
    classes: &[Class],
    profile: &Profile,
    permutations: usize,
    seed: u64,
    monitor: &Monitor,
) -> Result<Vec<Segment>> {
    ensure!(permutations > 0, "Score-values need at least one permutation");
    let viterbi = Viterbi::new(model);
    let sides = Sides::new(model, classes)?;
    let decode = |profile: &Profile| Ok(segments(profile, &viterbi.path(profile, monitor)?, &sides));
    let mut found = decode(profile)?;
    let rankings = [Class::Loss, Class::Gain].map(|class| Ranking::new(&found, class));
    let no_counts = || rankings.each_ref().map(|ranking| vec![0; ranking.strengths.len() + 1]);
    monitor.expect(permutations);
    let counts = (0..permutations)
        .into_par_iter()
        .map(|permutation| {
            let (values, weights) = shuffled(profile, seed, permutation);
            let null = decode(&profile.rearranged(&values, weights.as_deref()))?;
            monitor.advance(1)?;
            Ok(rankings.each_ref().map(|ranking| ranking.count(&null)))
        })
        .try_reduce(no_counts, |mut sums, counts| {
            sums.iter_mut().flatten().zip(counts.iter().flatten()).for_each(|(sum, count)| *sum += count);
            Ok(sums)
        })?;
    for (ranking, counts) in rankings.iter().zip(counts) {
        ranking.rate(&mut found, &counts, permutations);
    }
    Ok(found)
}

/// The values, each with its weight, shuffled within every sequence.
pub fn shuffled(profile: &Profile, seed: u64, permutation: usize) -> (Vec<f64>, Option<Vec<f64>>) {
    let shuffle = |column: &[f64]| {
        let (mut shuffled, mut stream) = (column.to_vec(), random::stream(seed, &[permutation]));
        profile.sequences().for_each(|sequence| random::shuffle(&mut shuffled[sequence], &mut stream));
        shuffled
    };
    (shuffle(profile.values()), profile.weights().map(shuffle))
}

fn segments(profile: &Profile, path: &[u8], sides: &Sides) -> Vec<Segment> {
    let mut found: Vec<Segment> = Vec::new();
    for sequence in profile.sequences() {
        let first = found.len();
        for run in sides.runs(profile, path, sequence) {
            let (class, Some(sum)) = (sides.classes[run.state], run.sum) else { continue };
            let score = if class == Class::Neutral { 0.0 } else { sum };
            match found[first..].last_mut() {
                Some(last) if last.class == class => last.score += score,
                _ => found.push(Segment { class, score, score_value: None, q_value: None }),
            }
        }
    }
    found
}

/// The observed segments of one class from the weakest to the strongest.
struct Ranking {
    class: Class,
    strengths: Vec<f64>,
}

impl Ranking {
    fn new(observed: &[Segment], class: Class) -> Self {
        let mut strengths: Vec<_> =
            observed.iter().filter(|segment| segment.class == class).map(strength).collect();
        strengths.sort_unstable_by(f64::total_cmp);
        Self { class, strengths }
    }

    /// Entry `n` counts the null segments that reach exactly the `n` weakest observed ones.
    fn count(&self, null: &[Segment]) -> Vec<usize> {
        let mut counts = vec![0; self.strengths.len() + 1];
        for own in null.iter().filter(|segment| segment.class == self.class).map(strength) {
            counts[self.strengths.partition_point(|&observed| observed <= own)] += 1;
        }
        counts
    }

    fn rate(&self, observed: &mut [Segment], counts: &[usize], permutations: usize) {
        let total: usize = counts.iter().sum();
        let (mut as_extreme, mut q_value) = (total as f64, 1.0f64);
        let mut rates = Vec::with_capacity(self.strengths.len());
        // Among ties the first has the right counts, and it is the one that the look-up below finds.
        for (rank, &weaker) in counts[..self.strengths.len()].iter().enumerate() {
            as_extreme -= weaker as f64;
            q_value = q_value.min(as_extreme / (permutations * (self.strengths.len() - rank)) as f64);
            rates.push((Some(as_extreme / total.max(1) as f64), Some(q_value)));
        }
        for segment in observed.iter_mut().filter(|segment| segment.class == self.class) {
            (segment.score_value, segment.q_value) =
                rates[self.strengths.partition_point(|&other| other < strength(segment))];
        }
    }
}

fn strength(segment: &Segment) -> f64 {
    if segment.class == Class::Loss { -segment.score } else { segment.score }
}
