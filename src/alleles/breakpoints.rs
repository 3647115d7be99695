//! Adds, moves and drops breakpoints on the evidence of log-ratios and alleles together.

use std::ops::Range;

use super::Settings;
use super::allele_track::{AlleleTrack, LONGEST_BLOCK};
use super::curve::Curve;
use super::level_track::{LevelTrack, Sums};

/// A breakpoint moves at most this many probes at a time.
const REACH: usize = 2048;
/// About the number of probes whose waves blur the place of a breakpoint.
const BLURRING_PROBES: f64 = 12.0;

/// The start of a segment.
#[derive(Debug, Clone, PartialEq)]
pub(super) struct Breakpoint {
    /// The segment's first probe.
    pub probe: usize,
    /// The first probe lies from `earliest` to `latest` with a probability of 95%.
    pub earliest: usize,
    pub latest: usize,
    from_caller: bool,
}

/// One sequence's segments. The first starts with the sequence.
#[derive(Debug, Clone)]
pub(super) struct Partition {
    pub starts: Vec<Breakpoint>,
    pub end: usize,
}

impl Breakpoint {
    fn new(probe: usize, from_caller: bool) -> Self {
        Self { probe, earliest: probe, latest: probe, from_caller }
    }
}

impl Partition {
    pub fn of_caller(sequence: Range<usize>, starts: &[usize]) -> Self {
        let first = |probe| starts.partition_point(|&start| start < probe);
        let own = &starts[first(sequence.start)..first(sequence.end)];
        Self { starts: own.iter().map(|&probe| Breakpoint::new(probe, true)).collect(), end: sequence.end }
    }

    fn segment(&self, index: usize) -> Range<usize> {
        self.starts[index].probe..self.starts.get(index + 1).map_or(self.end, |next| next.probe)
    }

    /// The probes that surely belong to each segment, or all of its probes where few do.
    pub fn cores(&self) -> impl Iterator<Item = Range<usize>> {
        self.segments().enumerate().map(|(index, segment)| {
            let end = self.starts.get(index + 1).map_or(self.end, |next| next.earliest);
            let core = self.starts[index].latest..end;
            if 2 * core.len() > segment.len() { core } else { segment }
        })
    }

    pub fn segments(&self) -> impl Iterator<Item = Range<usize>> {
        (0..self.starts.len()).map(|index| self.segment(index))
    }
}

/// Both signals of a sample.
pub(super) struct Signals<'a> {
    pub levels: &'a LevelTrack,
    pub alleles: Option<&'a AlleleTrack>,
    /// What a new breakpoint must gain, in nats.
    pub penalty: f64,
    /// The degrees of freedom of the difference of levels at a new breakpoint.
    pub level_df: f64,
    /// The breakpoints, in order, that are not pruned.
    pub spared: &'a [usize],
    pub settings: &'a Settings,
}

/// Both signals, summed over a segment.
struct Whole {
    sums: Sums,
    curve: Curve,
    height: f64,
}

impl Signals<'_> {
    pub fn improve(&self, partition: &mut Partition) {
        self.place(partition);
        self.add(partition);
        self.place(partition);
        self.prune(partition);
        self.place(partition);
    }

    fn curve(&self, probes: Range<usize>) -> Curve {
        self.alleles.map_or_else(Curve::default, |alleles| alleles.curve(probes))
    }

    fn whole(&self, probes: Range<usize>) -> Whole {
        let curve = self.curve(probes.clone());
        Whole { sums: self.levels.sums(probes), curve, height: curve.peak().height }
    }

    /// The log-likelihood gained by giving `part` a level and an imbalance apart from the rest of `whole`.
    fn gain(&self, whole: &Whole, part: Range<usize>, df: f64) -> f64 {
        let sums = self.levels.sums(part.clone());
        let (inside, outside) = (self.levels.level(sums), self.levels.level(whole.sums - sums));
        let squared_z = (inside.value - outside.value).powi(2) / (inside.variance + outside.variance);

        let of_alleles = self.alleles.map_or(0.0, |alleles| {
            let curve = alleles.curve(part);
            curve.peak().height + (whole.curve - curve).peak().height - whole.height
        });
        0.5 * df * (1.0 + squared_z / df).ln() + of_alleles
    }

    /// The part of a segment that gains most beyond the cost of its one or two breakpoints, if any does.
    fn best_part(&self, segment: Range<usize>) -> Option<Range<usize>> {
        let block = self.alleles.map_or(LONGEST_BLOCK, |alleles| alleles.block);
        let (first, last) = (segment.start / block + 1, (segment.end - 1) / block);
        let whole = self.whole(segment.clone());
        let (mut best, mut best_gain) = (None, 0.0);
        let mut consider = |part: Range<usize>, breakpoints: f64| {
            let gain = self.gain(&whole, part.clone(), self.level_df) - breakpoints * self.penalty;
            if gain > best_gain {
                (best, best_gain) = (Some(part), gain);
            }
        };
        // Each step is a small share of the shorter side, so that no place loses much of its gain.
        let mut cut = first;
        while cut <= last {
            consider(segment.start..cut * block, 1.0);
            cut += 1 + (cut - first).min(last - cut) / 8;
        }
        let mut length = 1;
        while first + length <= last {
            for start in (first..=last - length).step_by(length.div_ceil(3)) {
                consider(start * block..(start + length) * block, 2.0);
            }
            length *= 2;
        }
        best
    }

    fn add(&self, partition: &mut Partition) {
        let mut pending: Vec<_> = partition.segments().collect();
        while let Some(segment) = pending.pop() {
            let Some(part) = self.best_part(segment.clone()) else { continue };
            let mut edges = vec![segment.start, part.start, part.end, segment.end];
            edges.dedup();
            for at in 1..edges.len() - 1 {
                edges[at] = self.locate(edges[at - 1]..edges[at], edges[at]..edges[at + 1], false).probe;
                partition.starts.push(Breakpoint::new(edges[at], false));
            }
            pending.extend(edges.windows(2).map(|ends| ends[0]..ends[1]));
        }
        partition.starts.sort_by_key(|start| start.probe);
    }

    /// What breakpoint `index` gains beyond its cost, between the breakpoints `before` and `after`.
    fn surplus(&self, partition: &Partition, before: usize, index: usize, after: usize) -> f64 {
        if self.spared.binary_search(&partition.starts[index].probe).is_ok() {
            return f64::INFINITY;
        }
        let (cost, df) = if partition.starts[index].from_caller {
            (self.settings.caller_penalty, self.settings.level_df)
        } else {
            (self.penalty, self.level_df)
        };
        let (start, end) = (partition.starts[before].probe, partition.segment(after - 1).end);
        self.gain(&self.whole(start..end), start..partition.starts[index].probe, df) - cost
    }

    /// Drops the breakpoints that do not earn their cost, each before any stronger neighbour.
    pub fn prune(&self, partition: &mut Partition) {
        loop {
            let count = partition.starts.len();
            // A short segment within a long one must pay for both its ends.
            let surplus = |index: usize| {
                let previous = (index > 1).then(|| self.surplus(partition, index - 2, index - 1, index + 1));
                let next =
                    (index + 1 < count).then(|| self.surplus(partition, index - 1, index + 1, index + 2));
                let of_neighbour = previous.into_iter().chain(next).fold(0.0, f64::min);
                self.surplus(partition, index - 1, index, index + 1) + of_neighbour
            };
            let inner = (1..count).map(surplus);
            let surpluses: Vec<f64> =
                [f64::INFINITY].into_iter().chain(inner).chain([f64::INFINITY]).collect();
            let weakest = |at: usize| {
                surpluses[at] < 0.0 && surpluses[at] < surpluses[at - 1] && surpluses[at] <= surpluses[at + 1]
            };
            let mut indices = 0..;
            partition.starts.retain(|_| !indices.next().is_some_and(weakest));
            if partition.starts.len() == count {
                return;
            }
        }
    }

    /// Moves each breakpoint to the median of its posterior.
    pub fn place(&self, partition: &mut Partition) {
        for index in 1..partition.starts.len() {
            let from_caller = partition.starts[index].from_caller;
            partition.starts[index] =
                self.locate(partition.segment(index - 1), partition.segment(index), from_caller);
        }
    }

    fn locate(&self, left: Range<usize>, right: Range<usize>, from_caller: bool) -> Breakpoint {
        let [left_level, right_level] =
            [&left, &right].map(|side| self.levels.level(self.levels.sums(side.clone())).value);
        let [left_peak, right_peak] = [&left, &right].map(|side| self.curve(side.clone()).peak());
        let inflation = self.levels.inflation(BLURRING_PROBES);
        let places =
            right.start.saturating_sub(REACH).max(left.start + 1)..right.end.min(right.start + REACH);

        let (mut log_odds, mut best) = (0.0, 0.0_f64);
        let mut posterior = Vec::with_capacity(places.len());
        for probe in places.clone() {
            // The caller's model of the noise is the finer, so its place stands unless another is clearly
            // better.
            let bonus = if from_caller && probe == right.start { self.settings.caller_penalty } else { 0.0 };
            posterior.push(log_odds + bonus);
            best = best.max(log_odds + bonus);
            log_odds += self.levels.log_odds(probe, left_level, right_level) / inflation;
            log_odds += self.alleles.map_or(0.0, |alleles| alleles.log_odds(probe, &left_peak, &right_peak));
        }
        let mut total = 0.0;
        for entry in &mut posterior {
            if *entry > best - 15.0 {
                total += (*entry - best).exp();
            }
            *entry = total;
        }
        let quantile =
            |share: f64| places.start + posterior.partition_point(|&passed| passed < share * total);
        Breakpoint { probe: quantile(0.5), earliest: quantile(0.025), latest: quantile(0.975), from_caller }
    }
}
