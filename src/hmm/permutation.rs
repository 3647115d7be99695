//! Score-values: how a Viterbi segment compares with those of shuffled profiles (Seifert et al. 2009).

use rayon::prelude::*;

pub use super::kernel::shuffled_order;
use super::kernel::{SHUFFLES_PER_DEAL, Shuffles, signed_score};
use super::{Class, Hmm};
use crate::error::ensure;
use crate::{Monitor, Profile, Result};

/// How extreme a lost or gained segment is.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Significance {
    /// The share of the shuffles' segments of its class that are at least as extreme; 0 if they have none.
    pub score_value: f64,
    /// The least false discovery rate of any cut-off that keeps it.
    pub q_value: f64,
}

/// Rates each of the `observed` segments that is not neutral. A segment is its class and the sum of its log-ratios.
pub fn rate_segments(
    model: &Hmm,
    classes: &[Class],
    profile: &Profile,
    observed: &[(Class, f64)],
    permutations: usize,
    seed: u64,
    monitor: &Monitor,
) -> Result<Vec<Option<Significance>>> {
    ensure!(permutations > 0, "Score-values need at least one permutation");
    ensure!(classes.len() == model.states() && classes.is_sorted(), "each state needs a class, losses first");
    let shuffles = Shuffles::new(model, classes, profile, seed);
    let ranking = Ranking::new(observed);
    let (deals, sequences) = (permutations.div_ceil(SHUFFLES_PER_DEAL), profile.sequences().len());
    monitor.expect(deals * sequences);
    let no_counts = || vec![0; ranking.keys.len()];
    let counts = (0..deals * sequences)
        .into_par_iter()
        .try_fold(no_counts, |mut counts, task| {
            let first = task % deals * SHUFFLES_PER_DEAL;
            let count = &mut |null: &[f64]| null.iter().for_each(|&score| counts[ranking.rank(score)] += 1);
            shuffles.decode(
                task / deals,
                first..permutations.min(first + SHUFFLES_PER_DEAL),
                count,
                monitor,
            )?;
            monitor.advance(1).map(|()| counts)
        })
        .try_reduce(no_counts, |sums, counts| {
            Ok(sums.iter().zip(counts).map(|(sum, count)| sum + count).collect())
        })?;
    let by_rank = ranking.significances(&counts, permutations);
    let rate =
        |&(class, sum)| (class != Class::Neutral).then(|| by_rank[ranking.rank(signed_score(class, sum))]);
    Ok(observed.iter().map(rate).collect())
}

/// The observed gains from the weakest to the strongest, and then the losses likewise.
///
/// That is the order of the bits of their signed scores, which serve as keys. Shuffles can give millions of
/// segments, so a table on the leading bits replaces a binary search.
struct Ranking {
    /// The distinct keys. Before each class stands its zero, and at the end a key that nothing reaches.
    keys: Vec<u64>,
    /// How many observed segments have each key.
    ties: Vec<usize>,
    /// The bucket of the weakest scores that the table tells apart.
    first_bucket: u64,
    /// For each class and bucket, the last key that every score in the bucket reaches.
    bucket_ranks: Vec<u32>,
}

const SIGN_BIT: u64 = 1 << 63;
/// A bucket spans a 1,024th of a doubling, and the table 16 doublings.
const BUCKET_SHIFT: u32 = 42;
const BUCKETS: u64 = 16 << 10;

impl Ranking {
    fn new(observed: &[(Class, f64)]) -> Self {
        let changed = observed.iter().filter(|segment| segment.0 != Class::Neutral);
        let mut all: Vec<_> = changed.map(|&(class, sum)| signed_score(class, sum).to_bits()).collect();
        let strongest = all.iter().map(|key| key & !SIGN_BIT).max().unwrap_or(0);
        let first_bucket = (strongest >> BUCKET_SHIFT).saturating_sub(BUCKETS - 2);
        all.extend([0, SIGN_BIT, u64::MAX]);
        all.sort_unstable();
        let (keys, ties): (Vec<_>, _) = all.chunk_by(|a, b| a == b).map(|ties| (ties[0], ties.len())).unzip();
        let (mut bucket_ranks, mut rank) = (Vec::new(), 0);
        for sign in [0, SIGN_BIT] {
            for bucket in 0..BUCKETS {
                // The first bucket also takes all weaker scores.
                let least = sign | if bucket == 0 { 0 } else { (first_bucket + bucket) << BUCKET_SHIFT };
                while keys[rank + 1] <= least {
                    rank += 1;
                }
                bucket_ranks.push(rank as u32);
            }
        }
        Self { keys, ties, first_bucket, bucket_ranks }
    }

    /// The index of the last key that a signed score reaches.
    #[inline(always)]
    fn rank(&self, score: f64) -> usize {
        let key = score.to_bits();
        let bucket = ((key & !SIGN_BIT) >> BUCKET_SHIFT).saturating_sub(self.first_bucket).min(BUCKETS - 1);
        let mut rank = self.bucket_ranks[(key / SIGN_BIT * BUCKETS + bucket) as usize] as usize;
        // Few buckets hold more than one key, so the loop's branch is easy to predict.
        rank += usize::from(self.keys[rank + 1] <= key);
        while self.keys[rank + 1] <= key {
            rank += 1;
        }
        rank
    }

    /// The significance of each key, given how many null segments have each rank.
    fn significances(&self, counts: &[usize], permutations: usize) -> Vec<Significance> {
        let first_loss = self.keys.partition_point(|&key| key < SIGN_BIT);
        let mut rated = Vec::with_capacity(self.keys.len());
        for class in [0..first_loss, first_loss..self.keys.len() - 1] {
            let total: usize = counts[class.clone()].iter().sum();
            let (mut null, mut observed) = (total, self.ties[class.clone()].iter().sum::<usize>());
            let mut q_value = 1.0f64;
            for rank in class.clone() {
                if rank > class.start {
                    q_value = q_value.min(null as f64 / (permutations * observed) as f64);
                }
                rated.push(Significance { score_value: null as f64 / total.max(1) as f64, q_value });
                (null, observed) = (null - counts[rank], observed - self.ties[rank]);
            }
        }
        rated
    }
}
