//! Every constant of the model, with its reason.

/// The defaults need no tuning: noise, compression and mapping bias are learnt from each sample.
#[derive(Debug, Clone, PartialEq)]
pub struct Settings {
    /// The sites whose fraction means nothing, such as failed probes, for each heterozygous one.
    pub failed_sites: f64,
    /// The heterozygous sites in a window that noise is learnt on: enough to show an imbalance of one
    /// standard deviation, and few enough to lie within one segment.
    pub window_sites: usize,
    /// The windows that noise is learnt on. They pin it down to 2%, whatever the size of the sample.
    pub windows: usize,
    /// A window counts as balanced unless an imbalance gains this many nats. Otherwise chance imbalances
    /// would absorb part of the noise.
    pub balance_preference: f64,
    /// A site is used if the normal is heterozygous there with this probability.
    pub heterozygous_probability: f64,
    /// It must also lie within this many standard deviations of balance.
    pub heterozygous_reach: f64,
    /// The normal is another person's if the sample contradicts its homozygous sites this often for each of
    /// its heterozygous ones. Strangers reach 0.7 and relatives 0.4; noise stays below 0.1.
    pub mismatch_ratio: f64,
    /// The two are swapped if so much more of the normal's genome than of the tumour's is out of balance.
    pub swap_excess: f64,

    /// Log-ratios are clipped this many standard deviations from their segment's median.
    pub clip: f64,
    /// Degrees of freedom of a difference between levels: waves have heavier tails than a Gaussian.
    pub level_df: f64,
    /// The same in a germline sample, where a step that the caller passed over is nearly always a wave.
    pub germline_level_df: f64,
    /// A breakpoint costs the log of a sequence's probes less this many nats, as its place is known to about
    /// ten probes only. A spurious one goes when both sides get the same copy numbers.
    pub penalty_relief: f64,
    /// The further cost where a side has no state that occurs elsewhere. Chance then gives one genome in 100
    /// a segment.
    pub strict_surcharge: f64,
    /// The least cost of a breakpoint, however few the probes.
    pub least_penalty: f64,
    /// What a breakpoint of the caller must gain to stay. The caller has already charged for the search.
    pub caller_penalty: f64,

    /// In a germline sample, the nats that a call keeps from the caller. One contrary site does not undo it.
    pub caller_support: f64,
    /// The nats that the alleles must overcome to make a change of what the caller left neutral.
    pub neutral_support: f64,
    /// No wave reaches this level, so it is a change even where the caller has passed it over.
    pub plain_level: f64,
    /// The level of a short inherited change varies by this share of the step of one copy, as the reference
    /// often holds carriers.
    pub inherited_level_error: f64,
    /// The chance that a segment rides on a wave, and the deviation that this adds to its level.
    pub wave: (f64, f64),
    /// The chance that a wave has moved a cluster, as a multiple of the background. Raw arrays have more of
    /// both.
    pub waves_of_background: f64,
    /// A change is reported as subclonal only if that is this many times as probable as any clonal state.
    pub subclonal_odds: f64,
    /// The chance that a tumour's segment just continues its neighbour, as breakpoints are added generously.
    pub same_as_neighbour: f64,

    /// How segments of one state scatter beyond their sampling errors.
    pub scatter: Tolerance,
    /// How far a state may lie from where the model puts it, on a typical real platform.
    pub misfit: Tolerance,
    /// The deviation of the saturation from what homozygous sites show of it: the first of these, plus the
    /// second times itself.
    pub saturation_error: (f64, f64),
    /// The share by which slight imbalances shrink, as a multiple of the saturation.
    pub bending: f64,
    /// The relative error of each state's imbalance, as a multiple of the background.
    pub bending_error: f64,
    /// Without a normal, an array's bands within this many standard deviations of its homozygous sites may be
    /// only the shoulders of those sites.
    pub blind_range: f64,
    /// Factors on `misfit`, each with its prior probability. The sample decides between them.
    pub misfit_scales: [(f64, f64); 4],
    /// The error of a sex chromosome's normal level, which rests on the reference's mix of sexes.
    pub sex_chromosome_error: f64,
    /// Segments share a cluster up to this squared distance, which chance exceeds once in 150.
    pub cluster_distance: f64,

    /// The independent stretches in a genome: about one for each chromosome arm.
    pub arms: f64,
    /// A cluster below this share of the genome counts in proportion, as it may be inherited or an artefact.
    pub full_weight_share: f64,
    /// How closely a tumour's shares of states follow their prior; the concentration of a Dirichlet process.
    pub concentration: f64,
    /// The ways that a tumour's genome comes about: without doubling, with it and then many or few
    /// changes, or with about three copies of each chromosome from each parent. These and the next three are
    /// fitted to the karyotypes of TCGA tumours, and scaled so that each history's states sum to 1.
    pub histories: [History; HISTORIES],
    /// The factor on an allele's weight for each copy beyond four.
    pub further_copy: f64,
    /// The loss of one allele often comes with a gain of the other, by this factor more than by chance.
    pub compensated_loss: f64,
    /// Both alleles have the same copies this many times as often as by chance.
    pub balance: f64,
    /// The prior share of short stretches without any copy.
    pub no_copies: f64,
    /// The prior weight of a mixture of two neighbouring states, beside the clonal states' 1.
    pub subclonal: f64,
    /// The chance that a further subclonal change belongs to the same subclone as the largest.
    pub shared_subclone: f64,
    /// The prior weight of an inherited run of homozygosity, where there is no normal.
    pub inherited_homozygosity: f64,
    /// The chance that a short stretch only seems out of balance, as repeats and paralogues do.
    pub misleading_fractions: f64,
    /// The prior weight of a cluster that fits nothing.
    pub unexplained: f64,
    /// Nats for each arm that is not clonal: most of a tumour's genome is.
    pub cost_of_unclonal_arm: f64,
    /// The same without alleles. Levels alone can hardly tell a subclone from a lower purity, which is the
    /// simpler account.
    pub cost_without_alleles: f64,
    /// The factor on the odds of a doubled genome without alleles, where any stray level passes for an odd
    /// state.
    pub doubling_without_alleles: f64,
    /// The median and the log-scale deviation of an array's compression, which mostly lies from 0.4 to 0.8.
    pub array_compression: (f64, f64),
    /// The log-scale deviation of the compression of sequencing, around 1.
    pub sequencing_compression: f64,
    /// How closely a fit keeps to a stated ploidy. Users state 2 for a genome whose mean is 2.2.
    pub stated_ploidy_error: f64,

    /// The nats by which a tumour must beat an unchanged genome for its purity to be told.
    pub least_evidence: f64,
    /// The same without alleles. The unchanged genome is then given waves, which take in much of a faint
    /// tumour.
    pub evidence_without_alleles: f64,
    /// A purity with a wider interval than this says nothing, unless several chromosomes have plainly
    /// changed.
    pub widest_interval: f64,
    /// Solutions are the same within this purity and this ploidy.
    pub same_solution: (f64, f64),
    /// A fit is doubtful if its rivals together have this probability.
    pub doubt: f64,
    /// With no purity stated, a sample is a tumour if this many chromosomes are largely changed.
    /// People are born with one or two at most.
    pub tumour_chromosomes: usize,
}

pub const HISTORIES: usize = 4;

/// One way that a tumour's genome comes about.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct History {
    pub probability: f64,
    /// The weight of 0 to 4 copies of one parent's allele.
    pub allele_copies: [f64; 5],
}

/// Standard deviations that no number of probes reduces.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Tolerance {
    /// Of any level, in log2.
    pub level: f64,
    /// Of a level, as a share of its distance from the commonest one.
    pub relative_level: f64,
    /// Of any imbalance, as a share of one site's noise.
    pub imbalance: f64,
    /// Of an imbalance, as a share of itself.
    pub relative_imbalance: f64,
}

impl Settings {
    /// For levels alone. In plasma the states overlap, so each segment is weighed by itself: clusters would
    /// take in the faint changes, and leave only the strong ones to set the purity.
    pub(super) fn without_alleles(&self) -> Self {
        let mut histories = self.histories;
        histories[1..].iter_mut().for_each(|doubled| doubled.probability *= self.doubling_without_alleles);
        Self {
            histories,
            cost_of_unclonal_arm: self.cost_without_alleles,
            least_evidence: self.evidence_without_alleles,
            cluster_distance: 0.0,
            ..self.clone()
        }
    }
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            failed_sites: 0.01,
            window_sites: 64,
            windows: 48,
            balance_preference: 2.0,
            heterozygous_probability: 0.9,
            heterozygous_reach: 2.5,
            mismatch_ratio: 0.2,
            swap_excess: 0.08,

            clip: 3.0,
            level_df: 30.0,
            germline_level_df: 3.0,
            penalty_relief: 2.3,
            strict_surcharge: 1.5,
            least_penalty: 4.5,
            caller_penalty: 2.0,
            caller_support: 6.0,
            neutral_support: 3.0,
            plain_level: 0.3,
            inherited_level_error: 0.25,
            wave: (0.03, 0.1),
            waves_of_background: 1.0,
            subclonal_odds: 3.0,
            same_as_neighbour: 0.8,

            scatter: Tolerance {
                level: 0.005,
                relative_level: 0.02,
                imbalance: 0.04,
                relative_imbalance: 0.01,
            },
            misfit: Tolerance {
                level: 0.01,
                relative_level: 0.06,
                imbalance: 0.05,
                relative_imbalance: 0.03,
            },
            saturation_error: (0.02, 0.35),
            bending: 0.8,
            bending_error: 0.1,
            blind_range: 1.2,
            misfit_scales: [(1.0, 0.3), (2.0, 0.15), (0.5, 0.3), (0.2, 0.25)],
            sex_chromosome_error: 0.06,
            cluster_distance: 10.0,

            arms: 45.0,
            full_weight_share: 0.005,
            concentration: 4.7,
            histories: [
                History { probability: 0.445, allele_copies: [0.121, 0.555, 0.117, 0.03, 0.009] },
                History { probability: 0.325, allele_copies: [0.097, 0.267, 0.282, 0.107, 0.057] },
                History { probability: 0.155, allele_copies: [0.05, 0.06, 0.554, 0.073, 0.038] },
                History { probability: 0.075, allele_copies: [0.081, 0.134, 0.196, 0.198, 0.129] },
            ],
            further_copy: 0.55,
            compensated_loss: 2.1,
            balance: 1.8,
            no_copies: 0.02,
            subclonal: 0.18,
            shared_subclone: 0.7,
            inherited_homozygosity: 0.03,
            misleading_fractions: 0.1,
            unexplained: 0.02,
            cost_of_unclonal_arm: 0.07,
            cost_without_alleles: 0.5,
            doubling_without_alleles: 0.13,
            array_compression: (0.58, 0.3),
            sequencing_compression: 0.03,
            stated_ploidy_error: 0.15,

            least_evidence: 6.0,
            evidence_without_alleles: 2.5,
            widest_interval: 0.5,
            same_solution: (0.05, 0.25),
            doubt: 0.05,
            tumour_chromosomes: 3,
        }
    }
}
