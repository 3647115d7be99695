//! The hidden Markov model of single probes: outside a cluster, in a gap within one, or in a change of some height.
//!
//! It visits only the *suspects*, probes that stray or lie beside some that do. All others are unchanged.

use std::ops::Range;

use super::prior::{Counts, HEIGHT_GRID, HEIGHTS, LOSSES, PerHeight, ShortPrior, WILD};
use crate::auto::Settings;
use crate::auto::broad::chain::sum;
use crate::simd::{Simd, WithSimd, dispatch};

/// A Student t of five degrees has this density at 0, and this squared scale for each unit of robust variance.
const T5_HEIGHT: f64 = 0.379_606_689_822_494_4;
const T5_SQUARED_SCALE: f64 = 0.76;

#[derive(Debug, Clone, Copy)]
pub struct Suspect {
    pub probe: usize,
    /// Its distance from the broad level, and the standard deviation of its noise.
    pub residual: f64,
    pub sd: f64,
    /// The density of the residual if the probe is unchanged, and whether it is then an outlier.
    pub unchanged: f64,
    pub is_outlier: bool,
    /// The broad level's distance from the baseline.
    pub level: f64,
    /// No change that begins at it is lower than this.
    pub least_height: f64,
    /// How many times as often as at an average probe a change begins at it.
    pub odds: f64,
}

impl Suspect {
    /// The likelihood of lying around `height`, with `variance` beyond its noise, over that of being unchanged.
    #[inline(always)]
    fn likelihood_ratio(&self, height: f64, variance: f64) -> f64 {
        let precision = (T5_SQUARED_SCALE * (self.sd.powi(2) + variance)).recip();
        let base = 1.0 + (self.residual - height).powi(2) * precision * 0.2;
        T5_HEIGHT * precision.sqrt() / (base * base * base * self.unchanged)
    }
}

/// What is known of a suspect given all the data.
#[derive(Debug, Clone, Copy)]
pub struct Finding {
    pub probe: usize,
    /// The chances that it is in a short change that is a loss, neutral and a gain.
    pub states: [f64; 3],
    /// The chance that it is in a run of wild values.
    pub wild: f64,
    /// The chance that its change borders on another just before it.
    pub borders: f64,
}

impl Finding {
    pub fn changed(&self) -> f64 {
        self.states.iter().sum()
    }
}

#[derive(Debug)]
pub struct ShortChain<'a> {
    pub prior: &'a ShortPrior,
    pub settings: &'a Settings,
    /// Within this distance of the baseline, a level is neutral.
    pub band: f64,
    /// The chance that the probe after an outlier fails with it.
    pub shared_failure: f64,
}

impl ShortChain<'_> {
    /// The findings on `suspects`, which lie in `probes`, and the events expected there.
    pub fn decode(&self, suspects: &[Suspect], probes: Range<usize>) -> (Vec<Finding>, Counts) {
        let (findings, mut counts) = dispatch(ForwardBackward { chain: self, suspects, first: probes.start });
        counts.unchanged[0] +=
            (probes.end - suspects.last().map_or(probes.start, |last| last.probe + 1)) as f64;
        (findings, counts)
    }

    /// A suspect's likelihood at each height, over that of being unchanged. Higher changes scatter more.
    #[inline(always)]
    pub fn emission(&self, suspect: &Suspect) -> PerHeight {
        let heights = &*HEIGHT_GRID;
        let suspect = Suspect { residual: suspect.residual.clamp(heights[0], heights[WILD - 1]), ..*suspect };
        let mut spreads = each(|k| self.settings.probe_response * heights[k]);
        spreads[WILD] = self.settings.wild_width;
        each(|k| suspect.likelihood_ratio(heights[k], spreads[k].powi(2)))
    }

    /// The distribution of the heights of a change that begins at `suspect`.
    #[inline(always)]
    pub fn entry(&self, suspect: &Suspect) -> PerHeight {
        let (heights, shares) = (&*HEIGHT_GRID, &self.prior.heights);
        let mut entry =
            each(|k| if heights[k].abs() < suspect.least_height { 0.0 } else { suspect.odds * shares[k] });
        entry[WILD] = shares[WILD];
        entry
    }

    /// How a suspect's noise depends on the `last` one's, of which `failure` is the same.
    #[inline(always)]
    fn failure(&self, last: &Suspect, failure: &Failure, suspect: &Suspect) -> Failure {
        // The second of a pair does not take a third probe with it.
        let after_outlier = f64::from(last.is_outlier) * failure.own / (failure.own + failure.shared);
        let chance = after_outlier * self.shared_failure;
        let variance = last.sd.powi(2) + 2.0 * (self.settings.probe_response * last.residual).powi(2);
        Failure {
            after_outlier,
            own: 1.0 - chance,
            shared: chance * suspect.likelihood_ratio(last.residual, variance),
        }
    }

    /// The chances that a posterior over heights gives to loss, neutral and gain.
    #[inline(always)]
    fn states(&self, suspect: &Suspect, posterior: &PerHeight) -> [f64; 3] {
        let (heights, band) = (&*HEIGHT_GRID, self.band);
        let level = |k: usize| suspect.level + heights[k];
        // A step down from a neutral level is a loss, however wide the band is.
        let is_loss = |k: usize| k != WILD && (level(k) <= -band || (k < LOSSES && suspect.level < band));
        let is_gain = |k: usize| k != WILD && (level(k) >= band || (k >= LOSSES && suspect.level > -band));
        let loss = sum(&each(|k| if is_loss(k) { posterior[k] } else { 0.0 }));
        let gain = sum(&each(|k| if is_gain(k) { posterior[k] } else { 0.0 }));
        [loss, (sum(posterior) - posterior[WILD] - loss - gain).max(0.0), gain]
    }
}

/// Of an unchanged probe after another: the chance that the other is an outlier, and the likelihoods of this one's
/// having noise of its own and of its failing with the other.
#[derive(Debug, Clone, Copy)]
struct Failure {
    after_outlier: f64,
    own: f64,
    shared: f64,
}

impl Failure {
    const NONE: Self = Self { after_outlier: 0.0, own: 1.0, shared: 0.0 };
}

/// A forward or backward message, on where the chain stands between two probes.
#[derive(Debug, Clone, Copy)]
struct Message {
    /// After an unchanged probe: outside a cluster, and in a gap within one.
    unchanged: [f64; 2],
    /// At the end of a change.
    ended: f64,
    /// Within a change that goes on.
    within: PerHeight,
}

/// What the forward pass knows of a suspect.
struct ForwardStep {
    emission: PerHeight,
    entry: PerHeight,
    failure: Failure,
    /// The message just before it, and the number of unchanged probes since the last suspect.
    before: Message,
    skipped: usize,
    /// The reciprocal of its likelihood given the earlier probes.
    normaliser: f64,
}

struct ForwardBackward<'a> {
    chain: &'a ShortChain<'a>,
    suspects: &'a [Suspect],
    first: usize,
}

impl ForwardBackward<'_> {
    /// The chances of staying unchanged for `probes` probes: outside a cluster, and in a gap.
    #[inline(always)]
    fn survival(&self, probes: usize) -> [f64; 2] {
        self.chain.prior.rates.map(|rate| (1.0 - rate).powi(probes as i32).max(1e-100))
    }

    /// The odds that a change begins after an unchanged probe of either kind, and at the end of another.
    #[inline(always)]
    fn beginning(&self) -> [f64; 3] {
        let ShortPrior { rates, sequels, .. } = self.chain.prior;
        [rates[0] * self.chain.settings.odds(), rates[1], sequels[2]]
    }

    #[inline(always)]
    fn forward(&self) -> Vec<ForwardStep> {
        let (ShortPrior { rates, end_rates: [first_end, later_end], sequels, .. }, beginning) =
            (self.chain.prior, self.beginning());
        let step_unchanged = |from: &Message, noise: f64| {
            [0, 1].map(|kind| from.unchanged[kind] * (1.0 - rates[kind]) * noise + from.ended * sequels[kind])
        };
        let mut steps: Vec<ForwardStep> = Vec::with_capacity(self.suspects.len());
        let (mut before, mut next) =
            (Message { unchanged: [1.0, 0.0], ended: 0.0, within: [0.0; HEIGHTS] }, self.first);
        for (at, suspect) in self.suspects.iter().enumerate() {
            let (skipped, mut failure) = (suspect.probe - next, Failure::NONE);
            if skipped > 0 {
                let (first, survival) = (step_unchanged(&before, 1.0), self.survival(skipped - 1));
                before = Message {
                    unchanged: [first[0] * survival[0], first[1] * survival[1]],
                    ended: 0.0,
                    within: [0.0; HEIGHTS],
                };
            } else if let Some(last) = steps.last() {
                failure = self.chain.failure(&self.suspects[at - 1], &last.failure, suspect);
            }
            let (emission, entry) = (self.chain.emission(suspect), self.chain.entry(suspect));
            let begun = before.unchanged[0] * beginning[0]
                + before.unchanged[1] * beginning[1]
                + before.ended * beginning[2];
            let (fresh, older) =
                (each(|k| begun * entry[k] * emission[k]), each(|k| before.within[k] * emission[k]));
            let (all_fresh, all_older, unchanged) =
                (sum(&fresh), sum(&older), step_unchanged(&before, failure.own + failure.shared));
            let normaliser = (unchanged[0] + unchanged[1] + all_fresh + all_older).recip();
            steps.push(ForwardStep { emission, entry, failure, before, skipped, normaliser });
            before = Message {
                unchanged: unchanged.map(|mass| mass * normaliser),
                ended: (all_fresh * first_end + all_older * later_end) * normaliser,
                within: each(|k| (fresh[k] * (1.0 - first_end) + older[k] * (1.0 - later_end)) * normaliser),
            };
            next = suspect.probe + 1;
        }
        steps
    }
}

impl WithSimd for ForwardBackward<'_> {
    type Output = (Vec<Finding>, Counts);

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) -> Self::Output {
        let (ShortPrior { rates, end_rates, sequels, .. }, beginning) = (self.chain.prior, self.beginning());
        let steps = self.forward();
        let (mut findings, mut counts) = (Vec::with_capacity(steps.len()), Counts::NONE);
        let mut after = Message { unchanged: [1.0; 2], ended: 1.0, within: [1.0; HEIGHTS] };
        // Where skipped probes follow a suspect: the shares in which a change there is followed by either kind.
        let mut ends_into = [0.0; 2];
        for (suspect, step) in self.suspects.iter().zip(&steps).rev() {
            let ForwardStep { emission, entry, failure, before, skipped, normaliser } = step;
            // The likelihood of this probe and all later ones, if it is the first of its change and if it is not.
            let onward = |end: f64| {
                each(|k| emission[k] * (end * after.ended + (1.0 - end) * after.within[k]) * normaliser)
            };
            let (as_first, as_later) = (onward(end_rates[0]), onward(end_rates[1]));
            let entering = each(|k| entry[k] * as_first[k]);
            let any_change = sum(&entering);
            let begun = [
                before.unchanged[0] * beginning[0],
                before.unchanged[1] * beginning[1],
                before.ended * beginning[2],
            ];
            let all_begun = begun[0] + begun[1] + begun[2];
            let continued = each(|k| before.within[k] * as_later[k]);
            let posterior = each(|k| continued[k] + all_begun * entering[k]);
            let states = self.chain.states(suspect, &posterior);
            let finding = Finding {
                probe: suspect.probe,
                states,
                wild: posterior[WILD],
                borders: begun[2] * any_change,
            };
            findings.push(finding);

            let staying = [0, 1].map(|kind| (1.0 - rates[kind]) * after.unchanged[kind] * normaliser);
            let ending = [0, 1].map(|kind| sequels[kind] * after.unchanged[kind] * normaliser);
            let both_unchanged = before.unchanged[0] * staying[0] + before.unchanged[1] * staying[1];
            let staying = staying.map(|mass| mass * (failure.own + failure.shared));
            let unchanged = [0, 1].map(|kind| staying[kind] + beginning[kind] * any_change);
            counts.heights = each(|k| counts.heights[k] + all_begun * entering[k]);
            counts.lone +=
                all_begun * sum(&each(|k| entry[k] * emission[k])) * end_rates[0] * after.ended * normaliser;
            counts.continued += sum(&continued);
            counts.shared_failures += both_unchanged * failure.shared;
            counts.after_outliers +=
                both_unchanged * (failure.shared + failure.after_outlier + failure.own - 1.0);
            counts.sequels[2] += finding.borders;
            for kind in 0..2 {
                counts.begun[kind] += begun[kind] * any_change;
                let ended_before_skip = (finding.changed() + finding.wild) * ends_into[kind];
                counts.sequels[kind] += before.ended * ending[kind] + ended_before_skip;
                counts.unchanged[kind] += before.unchanged[kind]
                    * (staying[kind] + unchanged[kind] * *skipped as f64)
                    - ended_before_skip;
            }

            after = Message {
                unchanged,
                ended: ending[0] + ending[1] + beginning[2] * any_change,
                within: as_later,
            };
            ends_into = [0.0; 2];
            if *skipped > 0 {
                let survival = self.survival(skipped - 1);
                let ending = [0, 1].map(|kind| sequels[kind] * survival[kind] * unchanged[kind]);
                let unchanged = [0, 1].map(|kind| (1.0 - rates[kind]) * survival[kind] * unchanged[kind]);
                after = Message { unchanged, ended: ending[0] + ending[1], within: [0.0; HEIGHTS] };
                ends_into = ending.map(|mass| mass / after.ended);
            }
        }
        findings.reverse();
        (findings, counts)
    }
}

#[inline(always)]
fn each(value: impl Fn(usize) -> f64) -> PerHeight {
    let mut all = [0.0; HEIGHTS];
    for (k, entry) in all.iter_mut().enumerate() {
        *entry = value(k);
    }
    all
}
