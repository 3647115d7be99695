//! A higher-order HMM by the enumeration of all paths, and its best path by the textbook recursion.

use parsicnv::Profile;
use parsicnv::hmm::{Class, Hmm};

pub struct Enumerated {
    pub log_likelihood: f64,
    /// One state's probabilities after another's.
    pub posterior: Vec<f64>,
    pub counts: Vec<Vec<f64>>,
    pub best_path: Vec<u8>,
}

/// Written from the textbook densities; Student t is checked against SciPy in the Python tests.
fn log_emission(model: &Hmm, profile: &Profile, probe: usize, state: usize) -> f64 {
    let (value, emissions) = (profile.values()[probe], model.emissions());
    if value.is_nan() {
        return 0.0;
    }
    let sd = emissions.sds()[state] / profile.weight(probe).sqrt();
    let z = (value - emissions.means()[state]) / sd;
    let log_core = match emissions.df() {
        None => -z * z / 2.0 - (sd * std::f64::consts::TAU.sqrt()).ln(),
        Some(4.0) => (3.0 / 8.0 / sd).ln() - 2.5 * (1.0 + z * z / 4.0).ln(),
        Some(_) => unimplemented!("only four degrees of freedom"),
    };
    let Some(outliers) = emissions.outliers() else { return log_core };
    let scale = outliers.scale / profile.weight(probe).sqrt();
    let cauchy = scale / (std::f64::consts::PI * (scale * scale + value * value));
    let (extreme_rate, half_cauchy) = match outliers.classes[state] {
        Class::Loss => (outliers.extreme_rate, if value <= 0.0 { 2.0 * cauchy } else { 0.0 }),
        Class::Neutral => (0.0, 0.0),
        Class::Gain => (outliers.extreme_rate, if value > 0.0 { 2.0 * cauchy } else { 0.0 }),
    };
    let regular = (1.0 - extreme_rate) * log_core.exp() + extreme_rate * half_cauchy;
    ((1.0 - outliers.rate) * regular + outliers.rate * cauchy).ln()
}

/// The table and the cell that give the state at a position of a path.
fn cell(model: &Hmm, path: &[u8], at: usize) -> (usize, usize) {
    let length = at.min(model.order());
    (length, path[at - length..=at].iter().fold(0, |cell, &state| cell * model.states() + usize::from(state)))
}

pub fn log_joint(model: &Hmm, profile: &Profile, path: &[u8]) -> f64 {
    let step = |start: usize, probe: usize| {
        let (table, cell) = cell(model, &path[start..], probe - start);
        model.tables()[table][cell].ln() + log_emission(model, profile, probe, path[probe].into())
    };
    profile.sequences().map(|probes| probes.clone().map(|probe| step(probes.start, probe)).sum::<f64>()).sum()
}

pub fn enumerate(model: &Hmm, profile: &Profile) -> Enumerated {
    let (states, probes) = (model.states(), profile.values().len());
    let digits =
        |number: usize| (0..probes).map(|at| (number / states.pow(at as u32) % states) as u8).collect();
    let paths: Vec<Vec<u8>> = (0..states.pow(probes as u32)).map(digits).collect();
    let logs: Vec<_> = paths.iter().map(|path| log_joint(model, profile, path)).collect();
    let best = (0..paths.len()).max_by(|&a, &b| logs[a].total_cmp(&logs[b])).unwrap();
    let log_likelihood = logs[best] + logs.iter().map(|log| (log - logs[best]).exp()).sum::<f64>().ln();
    let mut posterior = vec![0.0; states * probes];
    let mut counts: Vec<_> = model.tables().iter().map(|table| vec![0.0; table.len()]).collect();
    for (path, log) in paths.iter().zip(&logs) {
        for sequence in profile.sequences() {
            for probe in sequence.clone() {
                let (table, cell) = cell(model, &path[sequence.start..], probe - sequence.start);
                counts[table][cell] += (log - log_likelihood).exp();
                posterior[usize::from(path[probe]) * probes + probe] += (log - log_likelihood).exp();
            }
        }
    }
    Enumerated { log_likelihood, posterior, counts, best_path: paths[best].clone() }
}

/// The log-probability of the best path, by a forward recursion over all contexts.
pub fn best_log_joint(model: &Hmm, profile: &Profile) -> f64 {
    let states = model.states();
    let of_sequence = |probes: std::ops::Range<usize>| {
        let mut best = vec![0.0];
        for (at, probe) in probes.enumerate() {
            let mut next = vec![f64::NEG_INFINITY; states.pow((at + 1).min(model.order()) as u32)];
            let contexts = next.len();
            for (cell, probability) in model.tables()[at.min(model.order())].iter().enumerate() {
                let score = best[cell / states]
                    + probability.ln()
                    + log_emission(model, profile, probe, cell % states);
                next[cell % contexts] = next[cell % contexts].max(score);
            }
            best = next;
        }
        best.into_iter().fold(f64::NEG_INFINITY, f64::max)
    };
    profile.sequences().map(of_sequence).sum()
}
