//! Copy-number states: where they lie in a sample, and how probable they are beforehand.

use statrs::function::gamma::ln_gamma;

use super::settings::{HISTORIES, History, Settings};

/// A number for each of the histories in the settings.
pub type ByHistory = [f64; HISTORIES];

/// Below this mean number of copies, background signal decides the level.
const LEAST_COPIES: f64 = 0.15;
/// Each cluster keeps the prior weights of the states up to this total.
const TABULATED_TOTAL: u32 = 10;

/// The copies of the two parents' alleles in a tumour cell.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct State {
    pub minor: u32,
    pub major: u32,
}

impl State {
    pub fn total(self) -> u32 {
        self.minor + self.major
    }

    pub(super) fn with_total(total: u32) -> impl Iterator<Item = Self> {
        (0..=total / 2).map(move |minor| Self { minor, major: total - minor })
    }

    /// The states one event away that have no fewer copies: a gain of either allele, or one replacing the
    /// other.
    pub fn neighbours(self) -> impl Iterator<Item = Self> {
        let Self { minor, major } = self;
        let gain_of_minor = (minor < major).then(|| Self { minor: minor + 1, major });
        let replacement = (minor == 1).then(|| Self { minor: 0, major: major + 1 });
        [Some(Self { minor, major: major + 1 }), gain_of_minor, replacement].into_iter().flatten()
    }

    /// Its place among all states, by total and then by minor copies.
    fn index(self) -> usize {
        ((self.total() + 1).pow(2) / 4 + self.minor) as usize
    }

    /// Its prior share of the genome.
    pub fn prior(self, settings: &Settings) -> ByHistory {
        if self.major == 0 {
            return [settings.no_copies; HISTORIES];
        }
        settings.histories.map(|History { allele_copies: chances, .. }| {
            let last = chances.len() - 1;
            // High amplifications are far commoner than a geometric tail allows.
            let chance = |copies: u32| match (copies as usize).checked_sub(last) {
                None => chances[copies as usize],
                Some(further) => {
                    (0..further.min(6)).fold(chances[last], |chance, _| chance * settings.further_copy)
                }
            };
            let orders = if self.minor == self.major { settings.balance } else { 2.0 };
            let compensation =
                if self.minor == 0 && self.major > 1 { settings.compensated_loss } else { 1.0 };
            orders * compensation * chance(self.minor) * chance(self.major)
        })
    }
}

/// The mixture of tumour and normal cells, as the platform shows it.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Mixture {
    pub purity: f64,
    /// The level of two copies.
    pub diploid_level: f64,
    /// The factor on the log-ratios.
    pub compression: f64,
    /// How far background and saturation of the probes shrink imbalances, beyond what homozygous sites show.
    pub saturation: f64,
}

impl Mixture {
    /// The same mixture, shifted so that `total` copies lie at `level`.
    pub fn anchored(self, total: f64, level: f64) -> Self {
        Self { diploid_level: self.diploid_level + level - self.level(total), ..self }
    }

    /// The mean over all cells, where the tumour's have `total`.
    pub fn mean_copies(&self, total: f64) -> f64 {
        self.purity * total + 2.0 * (1.0 - self.purity)
    }

    pub fn level(&self, total: f64) -> f64 {
        self.diploid_level + self.compression * (self.mean_copies(total).max(LEAST_COPIES) / 2.0).log2()
    }

    /// The tumour cells' copies that give a level; the inverse of `level`.
    pub fn total(&self, level: f64) -> f64 {
        let mean_copies = 2.0 * ((level - self.diploid_level) / self.compression).min(30.0).exp2();
        (mean_copies - 2.0 * (1.0 - self.purity)) / self.purity
    }

    pub fn imbalance(&self, minor: f64, major: f64) -> f64 {
        self.purity * (major - minor).abs() / self.mean_copies(minor + major).max(LEAST_COPIES)
    }
}

/// The prior weights of all that could explain one cluster.
///
/// The shares of a tumour's states follow a Dirichlet process with concentration α around the prior π. A
/// cluster of n arms then has the weight Γ(απ + n) / (Γ(απ) Γ(n)), which is απ for one arm and favours common
/// states more as the cluster grows.
#[derive(Debug, Clone)]
pub(super) struct Weights<'a> {
    settings: &'a Settings,
    share: f64,
    arms: f64,
    clonal: Vec<ByHistory>,
    root_priors: Vec<ByHistory>,
    /// The factor on every explanation that is not a clonal state.
    unclonal: f64,
    /// The power on the cluster's likelihood, from 0 to 1.
    pub influence: f64,
}

impl<'a> Weights<'a> {
    pub fn new(share: f64, settings: &'a Settings) -> Self {
        let arms = (share * settings.arms).max(1.0);
        Self {
            settings,
            share,
            arms,
            clonal: Vec::new(),
            root_priors: Vec::new(),
            unclonal: settings.concentration * (-settings.cost_of_unclonal_arm * (arms - 1.0)).exp(),
            influence: (share / settings.full_weight_share).min(1.0),
        }
    }

    /// With the weights of the common states worked out once, for a cluster that is evaluated often.
    pub fn tabulated(self) -> Self {
        let states = || (0..=TABULATED_TOTAL).flat_map(State::with_total);
        let clonal = states().map(|state| self.clonal(state)).collect();
        Self { clonal, root_priors: states().map(|state| self.root_prior(state)).collect(), ..self }
    }

    fn root_prior(&self, state: State) -> ByHistory {
        self.root_priors
            .get(state.index())
            .copied()
            .unwrap_or_else(|| state.prior(self.settings).map(f64::sqrt))
    }

    pub fn clonal(&self, state: State) -> ByHistory {
        self.clonal.get(state.index()).copied().unwrap_or_else(|| {
            // Cells survive only short losses of both copies.
            let survival =
                if state.major == 0 { (-self.share / self.settings.full_weight_share).exp() } else { 1.0 };
            state.prior(self.settings).map(|prior| {
                let mass = self.settings.concentration * prior;
                if self.arms == 1.0 {
                    return survival * mass;
                }
                survival * (ln_gamma(mass + self.arms) - ln_gamma(mass) - ln_gamma(self.arms)).exp()
            })
        })
    }

    /// Of a mixture of two states. Short stretches are rarely seen to be subclonal.
    pub fn subclonal(&self, one: State, other: State) -> ByHistory {
        let (one, other) = (self.root_prior(one), self.root_prior(other));
        let factor = self.unclonal * self.settings.subclonal * self.influence.powi(2);
        std::array::from_fn(|history| factor * one[history] * other[history])
    }

    /// Of an inherited run of homozygosity that is in `state` in the tumour.
    pub fn inherited(&self, state: State) -> ByHistory {
        self.root_prior(state).map(|root| self.unclonal * self.settings.inherited_homozygosity * root * root)
    }

    /// Of `state` on a wave.
    pub fn displaced(&self, state: State) -> ByHistory {
        self.root_prior(state).map(|root| self.unclonal * root * root)
    }

    /// Of `state` with misleading fractions. Only short stretches have them.
    pub fn misleading(&self, state: State) -> ByHistory {
        self.clonal(state).map(|weight| weight * self.settings.misleading_fractions * (1.0 - self.influence))
    }

    pub fn unexplained(&self, with_subclones: bool) -> f64 {
        self.unclonal
            * (self.settings.unexplained + if with_subclones { self.settings.subclonal } else { 0.0 })
    }
}
