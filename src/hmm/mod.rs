//! Higher-order hidden Markov models with parsimonious transitions (Seifert et al. 2012, and 2009 at order 1).
//!
//! [`log_space`] defines the likelihood, the posteriors and the expected counts. The methods of [`Hmm`] give the
//! same to 1e-9 through a vectorised kernel, and use the definition for a model whose zeros could underflow.
//!
//! ```
//! use parsicnv::hmm::{Class, Emissions, Hmm, Prior, Structure, Training, train};
//! use parsicnv::{Monitor, Profile};
//!
//! let values: Vec<f64> = (0..300).map(|i| (i as f64).sin() / 10.0 - f64::from(i / 20 == 7)).collect();
//! let (profile, monitor) = (Profile::new(&values, None, &[0, 300])?, Monitor::default());
//! let prior = Prior::for_profile(&profile, &Class::THREE, 2)?;
//! let emissions = Emissions::new(vec![-1.0, 0.0, 1.0], vec![0.3; 3], None)?;
//! let start = Hmm::sticky(2, &[0.05, 0.9, 0.05], 0.025, emissions)?;
//! let parsimonious = Structure::Searched { log_phi: -5.0 };
//! let fit = train(&profile, &start, &prior, parsimonious, &Training::default(), &monitor)?;
//! let path = fit.model.viterbi(&profile, &monitor)?;
//! assert_eq!(path.iter().filter(|&&state| state == 0).count(), 20);
//! # Ok::<(), parsicnv::Error>(())
//! ```

pub mod log_space;
pub mod permutation;

mod acceleration;
mod anchors;
mod emission;
mod expectations;
mod kernel;
mod model;
mod prior;
mod sample;
mod train;

pub use anchors::Anchors;
pub(crate) use emission::standard_log_peak;
pub use emission::{Emissions, Outliers};
pub use expectations::{Expectations, Moments};
pub use model::{Class, Hmm};
pub use prior::{EmissionPrior, Prior};
pub use train::{Fit, Structure, Training, train, train_grid};
