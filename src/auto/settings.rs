//! Every constant of the model, with its reason.

/// The default caller's settings. Only [`Self::sensitivity`] is meant for users.
///
/// Levels are log2 ratios, and lengths are numbers of probes.
#[derive(Debug, Clone, PartialEq)]
pub struct Settings {
    /// It divides the neutral band, and its fourth power multiplies the prior odds of a change.
    pub sensitivity: f64,

    /// The least noise assumed, so that a profile without any has a scale.
    pub least_noise: f64,
    /// In estimates of the noise, a deviation counts as at most this many standard deviations.
    pub clip: f64,
    /// The noise around a stretch counts as this many probes in the stretch's own.
    pub noise_prior_probes: f64,
    /// However even the noise is, it is known at one place no better than from this many probes.
    pub most_noise_df: f64,
    /// Levels and breakpoints are fitted under a Student t of these degrees: 95% efficient on Gaussian noise.
    pub robust_df: f64,

    /// The cost of a candidate breakpoint, in nats. Noise alone then gives one every few hundred probes.
    pub cut_cost: f64,
    /// Pieces of up to this length are left to the short changes, which weigh each probe.
    pub longest_short: usize,
    /// So are pieces of up to this length that are deep, as single probes then show their edges and gaps.
    pub longest_deep: usize,
    /// A piece is deep if it lies this far from the long pieces around it.
    pub deep_level: f64,

    /// Where the data cannot show it, waves twice as long have this many times the power.
    pub wave_growth: f64,
    /// Waves follow the GC content, which has little memory over more bases than this. Longer drifts are changes.
    pub longest_wave: f64,
    /// The belief that longer waves fade counts as this many pairs of blocks. Two genomes have about so many.
    pub fading_prior_pairs: f64,
    /// The guess of `wave_growth` counts as this many pairs of blocks.
    pub wave_prior_pairs: f64,
    /// Before any segment is known, waves are measured on blocks so short that few pairs hold a breakpoint.
    pub first_wave_block: usize,
    /// A pair of blocks counts as at most this many standard errors, so changes not yet found count little.
    pub wave_clip: f64,
    /// Adjacent blocks that differ by this many standard errors meet at an edge, which waves do not have.
    pub sharp_edge: f64,

    /// Nor are they then taken to be higher than this at any one length, or dense changes would pass for them.
    pub first_wave_height: f64,
    /// Regions respond unequally to one change, by this share of its level.
    pub regional_response: f64,
    /// Single probes respond unequally by this share.
    pub probe_response: f64,
    /// Each probe that tells of a piece's noise adds this many degrees of freedom to the piece's Student t.
    pub df_per_probe: f64,
    /// Whole chromosomes are biased by about this much even on the cleanest platform.
    pub neutral_spread: f64,
    /// Noisier platforms are more biased, by this share of their noise.
    pub bias_per_sd: f64,
    /// Noise beyond this comes from few reads rather than from the platform, and brings no more bias.
    pub most_biased_sd: f64,
    /// Waves as long as a chromosome are mostly hidden in its level, so their measured size counts this often.
    pub neutral_waves: f64,
    /// A change lies at least this many standard deviations of the neutral levels from the baseline.
    pub band_spreads: f64,
    /// This share of focal changes, and of jumps from a neutral level, reach a neutral level.
    pub neutral_step_share: f64,
    /// Of the focal changes, `focal_lengths / (n + longest_short)²` have `n` probes: short ones are commonest.
    pub focal_lengths: f64,

    /// Every sample is taken to have shown one jump in this many further probes.
    pub prior_probes: f64,
    /// It is taken to have shown this many short changes in them.
    pub prior_short_changes: f64,
    /// Outliers are assumed this many times as common as short changes.
    pub prior_outliers: f64,
    /// What was assumed of the changes' levels and lengths counts as this many changes.
    pub prior_changes: f64,

    /// This share of short changes is assumed to be one copy lost or gained in all cells.
    pub one_copy_share: f64,
    /// This share of them is assumed to be runs of wild values, which are no change.
    pub wild_share: f64,
    /// Wild values scatter by this much to either side.
    pub wild_width: f64,
    /// A short change is at least this high, since lower bumps of a few probes are common in real noise.
    pub smallest_short_change: f64,
    /// It is also this many standard deviations of the noise and waves high, or it would only fit their shape.
    pub least_short_sds: f64,
    /// At most this share of short changes end at each later probe. Shorter ones could not be told from outliers.
    pub most_end_rate: f64,
    /// A change ends at its first probe this many times as often. This tie alone tells lone changes from outliers.
    pub lone_factor: f64,
    /// A wide bin begins a short change this many times as often as a target: panels aim at what changes.
    pub wide_bin_odds: f64,
    /// Within a change, a level needs this many probes to be a segment. Fewer are a flank or an outlier.
    pub shortest_step: usize,

    /// An unchanged probe beyond this many standard deviations is an outlier.
    pub outlier_sds: f64,
    /// Outliers follow a Cauchy law of this width, whatever the noise: failed probes mostly stray less than lost ones.
    pub outlier_width: f64,
    /// An outlier's neighbour is assumed to fail with it this often.
    pub shared_failure: f64,
    /// The noise's histogram corrects the Student t where it holds well over this many probes.
    pub histogram_prior_probes: f64,
    /// Waves under a probe are measured over this many probes on either side.
    pub wave_reach: usize,
    /// A probe's noise is predicted from that of this many neighbours on either side.
    pub noise_reach: usize,
    /// Short changes are looked for where a probe lies this many standard deviations out, which saves time.
    pub screen: f64,

    /// Levels, waves and the broad prior are estimated in turn, and settle within this many rounds.
    pub broad_rounds: usize,
    /// The noise and the short changes, which start from none, take at most this many.
    pub short_rounds: usize,
    /// More probes would not make the estimates usefully better.
    pub training_probes: usize,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            sensitivity: 1.0,
            least_noise: 0.01,
            clip: 4.0,
            noise_prior_probes: 20.0,
            most_noise_df: 50.0,
            robust_df: 5.0,
            cut_cost: 4.3,
            longest_short: 5,
            longest_deep: 30,
            deep_level: 1.0,
            wave_growth: 1.4,
            longest_wave: 1.5e7,
            fading_prior_pairs: 600.0,
            wave_prior_pairs: 10.0,
            first_wave_block: 8,
            wave_clip: 2.4,
            sharp_edge: 3.5,
            first_wave_height: 0.01,
            regional_response: 0.025,
            probe_response: 0.18,
            df_per_probe: 1.5,
            neutral_spread: 0.02,
            bias_per_sd: 0.12,
            most_biased_sd: 0.5,
            neutral_waves: 3.0,
            band_spreads: 3.0,
            neutral_step_share: 0.2,
            focal_lengths: 20.0,
            prior_probes: 500.0,
            prior_short_changes: 0.6,
            prior_outliers: 1.1,
            prior_changes: 10.0,
            one_copy_share: 0.0,
            wild_share: 0.15,
            wild_width: 1.5,
            smallest_short_change: 0.5,
            least_short_sds: 1.8,
            most_end_rate: 0.2,
            lone_factor: 1.4,
            wide_bin_odds: 0.03,
            shortest_step: 3,
            outlier_sds: 4.0,
            outlier_width: 0.5,
            shared_failure: 0.02,
            histogram_prior_probes: 2.0,
            wave_reach: 32,
            noise_reach: 12,
            screen: 2.5,
            broad_rounds: 4,
            short_rounds: 12,
            training_probes: 131_072,
        }
    }
}

impl Settings {
    /// For read counts. They follow the copy number evenly and in full, so whole copies lie at known heights,
    /// and one exon can be told from an outlier.
    pub fn for_sequencing() -> Self {
        Self {
            probe_response: 0.12,
            one_copy_share: 0.7,
            least_short_sds: 1.3,
            most_end_rate: 0.3,
            lone_factor: 2.0,
            prior_short_changes: 5.0,
            prior_outliers: 0.1,
            prior_changes: 20.0,
            ..Self::default()
        }
    }

    /// The growth of waves that fade: half of the usual one, on the logarithmic scale.
    pub(super) fn slow_wave_growth(&self) -> f64 {
        self.wave_growth.sqrt()
    }

    /// The factor that the sensitivity puts on the prior odds of a change.
    pub(super) fn odds(&self) -> f64 {
        self.sensitivity.powi(4)
    }
}
