//! Runs a pass over all chunks until neighbours agree on the messages between them.

use std::sync::Mutex;

use rayon::prelude::*;

use super::backward::{Scratch, Trellis};
use super::chunk::{Chunk, Group, Messages, WarmUp, pack};
use super::semiring::Semiring;
use crate::simd::{self, Simd, WithSimd};
use crate::{Monitor, Profile, Result};

/// Each round carries true messages one chunk further. After these, the chunks are mended in order.
const PARALLEL_ROUNDS: usize = 6;

pub trait Pass: Sync {
    type Semiring: Semiring;
    type Cell: Send;
    type Sums: Send;

    fn trellis(&self) -> &Trellis<'_, Self::Semiring>;

    /// Fills the chunks' output and sent messages from the messages that they received.
    fn run<S: Simd>(&self, groups: &mut [Group<Self::Cell>], scratch: &mut Scratch<S>) -> Self::Sums;
}

/// The sums of the batches, in an order that does not depend on the threads.
pub fn run<P: Pass>(
    pass: &P,
    profile: &Profile,
    output: &mut [P::Cell],
    warm_up: &mut WarmUp,
    monitor: &Monitor,
) -> Result<Vec<P::Sums>> {
    let batches = pack(profile, pass.trellis().forward.steady().after, *warm_up, output);
    let batches = batches.into_iter().map(|groups| Batch { groups, sums: None, stale: true }).collect();
    let mut work = Work { pass, profile, monitor, warm_up: *warm_up, batches };
    let seams = work.seams();
    work.refresh_all()?;
    for round in 0..PARALLEL_ROUNDS {
        let mut changed = false;
        for &seam in &seams {
            changed |= work.send_backward(seam) | work.send_forward(seam);
        }
        if round == 0 {
            let stale = work.batches.iter().filter(|batch| batch.stale).count();
            warm_up.adapt(stale as f64 / work.batches.len() as f64);
        }
        if !changed {
            return Ok(work.into_sums());
        }
        work.refresh_all()?;
    }
    for &(left, right) in seams.iter().rev() {
        if work.send_backward((left, right)) {
            work.refresh(left.batch)?;
        }
    }
    for &(left, right) in &seams {
        if work.send_forward((left, right)) {
            work.refresh(right.batch)?;
        }
    }
    Ok(work.into_sums())
}

struct Batch<'a, P: Pass> {
    groups: Vec<Group<'a, P::Cell>>,
    /// `None` until its first run.
    sums: Option<P::Sums>,
    stale: bool,
}

#[derive(Clone, Copy)]
struct Place {
    batch: usize,
    group: usize,
    lane: usize,
}

struct Work<'a, 'o, P: Pass> {
    pass: &'a P,
    profile: &'a Profile<'a>,
    monitor: &'a Monitor,
    warm_up: WarmUp,
    batches: Vec<Batch<'o, P>>,
}

impl<'o, P: Pass> Work<'_, 'o, P> {
    /// The chunks on both sides of each seam, in genome order.
    fn seams(&self) -> Vec<(Place, Place)> {
        let mut places = Vec::new();
        for (batch, Batch { groups, .. }) in self.batches.iter().enumerate() {
            for (group, Group { chunks, .. }) in groups.iter().enumerate() {
                let place = |lane| Place { batch, group, lane };
                places.extend(
                    chunks.iter().enumerate().map(|(lane, s)| (s.probes.start, s.ends_sequence, place(lane))),
                );
            }
        }
        places.sort_unstable_by_key(|&(start, ..)| start);
        places.windows(2).filter(|pair| !pair[0].1).map(|pair| (pair[0].2, pair[1].2)).collect()
    }

    fn send_forward(&mut self, (left, right): (Place, Place)) -> bool {
        self.deliver(left, right, |chunk| &mut chunk.forward)
    }

    fn send_backward(&mut self, (left, right): (Place, Place)) -> bool {
        self.deliver(right, left, |chunk| &mut chunk.backward)
    }

    /// Gives `to` the message that `from` sent if it differs from the one that `to` used, and returns whether it did.
    fn deliver(
        &mut self,
        from: Place,
        to: Place,
        direction: impl for<'s> Fn(&'s mut Chunk<'o, P::Cell>) -> &'s mut Messages,
    ) -> bool {
        let semiring = &self.pass.trellis().semiring;
        let sent = std::mem::take(&mut direction(self.chunk(from)).sent);
        let received = &mut direction(self.chunk(to)).received;
        let differs = !sent.iter().zip(&*received).all(|(&a, &b)| semiring.agree(a, b));
        if differs {
            received.clone_from(&sent);
            self.batches[to.batch].stale = true;
        }
        direction(self.chunk(from)).sent = sent;
        differs
    }

    fn chunk(&mut self, place: Place) -> &mut Chunk<'o, P::Cell> {
        &mut self.batches[place.batch].groups[place.group].chunks[place.lane]
    }

    fn refresh_all(&mut self) -> Result<()> {
        let stale: Vec<_> = self.batches.iter_mut().filter(|batch| batch.stale).collect();
        let workers = rayon::current_num_threads().min(stale.len());
        let queue = &Mutex::new(stale.into_iter());
        let Self { pass, profile, monitor, warm_up, .. } = *self;
        (0..workers).into_par_iter().try_for_each(|_| {
            let batches = std::iter::from_fn(|| queue.lock().ok()?.next());
            simd::dispatch(Worker { pass, profile, monitor, warm_up, batches: &mut { batches } })
        })
    }

    fn refresh(&mut self, batch: usize) -> Result<()> {
        let Self { pass, profile, monitor, warm_up, .. } = *self;
        let batches = &mut std::iter::once(&mut self.batches[batch]);
        simd::dispatch(Worker { pass, profile, monitor, warm_up, batches })
    }

    fn into_sums(self) -> Vec<P::Sums> {
        self.batches.into_iter().filter_map(|batch| batch.sums).collect()
    }
}

/// One thread's share of the batches, on one set of buffers.
struct Worker<'a, 'b, 'o, P: Pass> {
    pass: &'a P,
    profile: &'a Profile<'a>,
    monitor: &'a Monitor,
    warm_up: WarmUp,
    batches: &'a mut dyn Iterator<Item = &'b mut Batch<'o, P>>,
}

impl<P: Pass> WithSimd for Worker<'_, '_, '_, P> {
    type Output = Result<()>;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Result<()> {
        let trellis = self.pass.trellis();
        let mut scratch = Scratch::new(simd, self.profile, trellis);
        for batch in self.batches {
            self.monitor.check()?;
            if batch.sums.is_none() {
                for group in &mut batch.groups {
                    trellis.guess_messages(group, self.warm_up, &mut scratch);
                }
            }
            batch.sums = Some(self.pass.run(&mut batch.groups, &mut scratch));
            batch.stale = false;
        }
        Ok(())
    }
}
