//! Every constant of the model, with its reason.

/// The default caller's settings. Only [`Self::sensitivity`] and [`Self::exact_baseline`] are meant for users.
///
/// Levels are log2 ratios, and lengths are numbers of probes.
#[derive(Debug, Clone, PartialEq)]
pub struct Settings {
    /// It divides the neutral range, and its fourth power multiplies the prior odds of a change.
    pub sensitivity: f64,
    /// Whether 0 is the baseline as stated, rather than an estimate with a small error.
    pub exact_baseline: bool,

    /// The least noise assumed, so that a profile without any has a scale.
    pub least_noise: f64,
    /// In estimates of the noise, a deviation counts as at most this many standard deviations.
    pub clip: f64,
    /// The noise around a stretch counts as this many probes in the stretch's own.
    pub noise_prior_probes: f64,
    /// X
    pub piece_prior_probes: f64,
    /// Levels and breakpoints are fitted under a Student t of these degrees, which is 95% efficient on Gaussian noise.
    pub robust_df: f64,
    /// Sequences shorter than this share of the typical one are called but not learnt from, as contigs are often wild.
    pub least_training_share: f64,
    /// No stretch teaches the prior more than this many times the changes that are typical of its length.
    pub most_influence: f64,

    /// The cost of a candidate breakpoint, in nats. Noise alone then gives one every few hundred probes.
    pub cut_cost: f64,
    /// Pieces of up to this length are left to the short changes, which weigh each probe.
    pub longest_short: usize,
    /// So are pieces of up to this length,
    pub longest_deep: usize,
    /// if they stand this many standard deviations from the long pieces around them.
    pub deep: f64,
    /// Where the data cannot show it, waves twice as long have this many times the power.
    pub wave_growth: f64,
    /// That guess counts as this many pairs of blocks.
    pub wave_prior_pairs: f64,
    /// Before any segment is known, waves are measured on blocks so short that few pairs hold a breakpoint.
    pub first_wave_block: usize,
    /// X
    pub wave_clip: f64,
    /// Adjacent blocks that differ by this many standard errors meet at an edge, which waves do not have.
    pub sharp_edge: f64,
    /// No piece, however long, gives its level more exactly than this.
    pub level_error: f64,
    /// Regions respond unequally to one change, by this share of its level.
    pub regional_response: f64,
    /// Single probes do so by this share.
    pub probe_response: f64,
    /// Each probe adds this many degrees of freedom to its piece's Student t.
    pub df_per_probe: f64,
    /// Waves are not quite Gaussian and their size is an estimate, so the degrees of freedom approach this.
    pub most_df: f64,
    /// Neutral levels scatter around the baseline by this much without any waves,
    pub neutral_spread: f64,
    /// and by this many times the long waves more.
    pub neutral_waves: f64,
    /// The smallest change: one copy in a tenth of the cells. Biases of whole chromosomes reach it.
    pub smallest_change: f64,

    /// Every sample is taken to have shown one change of each kind in this many further probes.
    pub prior_probes: f64,
    /// What was assumed of changes before the sample was seen counts as this many of them.
    pub prior_changes: f64,
    /// Levels are assumed to follow a Cauchy law, less those smaller than this, which waves mimic.
    pub assumed_gap: f64,
    /// This share of focal and short changes within a broad change go back to the baseline.
    pub spared_share: f64,
    /// Of the focal changes, this number over `n²` have `n` probes: as in the germline, short ones are commonest.
    pub focal_lengths: f64,

    /// This share of short changes is assumed to be one copy lost or gained in all cells.
    pub one_copy_share: f64,
    /// Lower bumps of a few probes are common in real noise.
    pub smallest_short_change: f64,
    /// A short change is at least this many standard deviations high; lower ones would only fit the noise's shape.
    pub least_short_height: f64,
    /// X
    pub lone_share: f64,
    /// X
    pub later_end: f64,
    /// X
    pub most_later_end: f64,
    /// X
    pub least_lone_share: f64,
    /// At most this share of short changes have one probe. It alone tells lone changes from outliers.
    pub most_lone_share: f64,
    /// An outlier's neighbour fails with it this often, so two probes are far less than twice the evidence of one.
    pub shared_failure: f64,
    /// X
    pub failure_prior: f64,
    /// Outliers are assumed this many times as common as short changes.
    pub prior_outliers: f64,
    /// The noise's histogram corrects the Student t where it holds well over this many probes.
    pub histogram_prior_probes: f64,
    /// Waves under a probe are measured over this many probes on either side.
    pub wave_reach: usize,
    /// A probe's noise is predicted from that of this many neighbours on either side,
    pub far_reach: usize,
    /// and from that of this many.
    pub near_reach: usize,
    /// Short changes are looked for where a few neighbours together lie this many standard errors out.
    pub screen: f64,

    /// X
    pub x1: f64,
    /// X
    pub x2: f64,
    /// X
    pub x3: f64,
    /// X
    pub x4: f64,
    /// X
    pub x5: f64,
    /// X
    pub x6: f64,
    /// X
    pub x7: f64,
    /// Levels, waves and the broad prior are estimated in turn, and settle within this many rounds.
    pub broad_rounds: usize,
    /// The same for the noise and the short changes, which start from none.
    pub short_rounds: usize,
    /// More probes would not make the estimates usefully better.
    pub training_probes: usize,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            sensitivity: 1.0,
            exact_baseline: false,
            least_noise: 0.01,
            clip: 3.0,
            noise_prior_probes: 20.0,
            piece_prior_probes: 4.0,
            robust_df: 5.0,
            least_training_share: 0.02,
            most_influence: 3.0,
            cut_cost: 4.0,
            longest_short: 8,
            longest_deep: 40,
            deep: 2.0,
            wave_growth: 1.3,
            wave_prior_pairs: 10.0,
            first_wave_block: 4,
            wave_clip: 2.5,
            sharp_edge: 3.5,
            level_error: 0.01,
            regional_response: 0.06,
            probe_response: 0.22,
            df_per_probe: 4.0,
            most_df: 200.0,
            neutral_spread: 0.015,
            neutral_waves: 1.0,
            smallest_change: 0.07,
            prior_probes: 500.0,
            prior_changes: 5.0,
            assumed_gap: 0.2,
            spared_share: 0.2,
            focal_lengths: 8.0,
            one_copy_share: 0.3,
            smallest_short_change: 0.4,
            least_short_height: 2.0,
            lone_share: 0.25,
            later_end: 0.25,
            most_later_end: 0.4,
            least_lone_share: 0.25,
            most_lone_share: 0.55,
            shared_failure: 0.05,
            failure_prior: 1000000000.0,
            prior_outliers: 1.0,
            histogram_prior_probes: 5.0,
            wave_reach: 24,
            far_reach: 12,
            near_reach: 2,
            screen: 2.5,
            x1: 0.0,
            x2: 0.2,
            x3: 0.0,
            x4: 0.0,
            x5: 2.0,
            x6: 0.0,
            x7: 1.0,
            broad_rounds: 4,
            short_rounds: 8,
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
            least_lone_share: 0.45,
            prior_outliers: 0.3,
            prior_changes: 20.0,
            shared_failure: 0.03,
            ..Self::default()
        }
    }

    /// The factor that the sensitivity puts on the prior odds of a change.
    pub(super) fn odds(&self) -> f64 {
        self.sensitivity.powi(4)
    }

    /// The density that levels are assumed to have before any is seen, up to a factor.
    pub(super) fn assumed_density(&self, level: f64) -> f64 {
        -(-(level / self.assumed_gap).powi(2)).exp_m1() / (1.0 + level * level)
    }
}
