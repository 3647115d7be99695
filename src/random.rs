//! Random streams that are the same on every platform and for every number of threads.

use rand::{Rng, SeedableRng};

pub type Stream = rand_xoshiro::Xoshiro256PlusPlus;

/// The stream of one task. `key` says what the task is, such as a sequence and a chain; never which thread runs it.
pub fn stream(seed: u64, key: &[usize]) -> Stream {
    let child = |mut parent: Stream, &part: &usize| Stream::seed_from_u64(parent.next_u64() ^ part as u64);
    key.iter().fold(Stream::seed_from_u64(seed), child)
}
