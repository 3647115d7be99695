//! Random streams that are the same on every platform and for every number of threads.

use rand::{Rng, SeedableRng};

pub type Stream = rand_xoshiro::Xoshiro256PlusPlus;

/// The stream of one task. `key` says what the task is, such as a sequence and a chain; never which thread runs it.
pub fn stream(seed: u64, key: &[usize]) -> Stream {
    let child = |mut parent: Stream, &part: &usize| Stream::seed_from_u64(parent.next_u64() ^ part as u64);
    key.iter().fold(Stream::seed_from_u64(seed), child)
}

/// A number below `limit`. It is faster than `rand`'s, whose divisions remove a bias below `limit / 2^64`.
#[inline]
pub fn below(limit: usize, stream: &mut Stream) -> usize {
    ((u128::from(stream.next_u64()) * limit as u128) >> 64) as usize
}

/// Shuffles the items uniformly, by the method of Fisher and Yates.
pub fn shuffle<T>(items: &mut [T], stream: &mut Stream) {
    for last in 1..items.len() {
        items.swap(last, below(last + 1, stream));
    }
}
