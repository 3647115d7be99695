//! Runs a job on a thread pool without the GIL, while the calling thread reports progress and listens for Ctrl-C.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use parsicnv::Monitor;
use pyo3::exceptions::PyOSError;
use pyo3::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

pyo3::import_exception!(parsicnv.errors, InputError);

const POLL: Duration = Duration::from_millis(50);

pub fn to_python(error: parsicnv::Error) -> PyErr {
    InputError::new_err(error.to_string())
}

#[pyclass(frozen, module = "parsicnv._core")]
pub struct Runner {
    pool: Arc<ThreadPool>,
    /// Called with the share of the current job that is done. An exception from it cancels the job.
    progress: Option<Py<PyAny>>,
}

#[pymethods]
impl Runner {
    #[new]
    #[pyo3(signature = (threads, progress = None))]
    fn new(threads: usize, progress: Option<Py<PyAny>>) -> PyResult<Self> {
        Ok(Self { pool: shared_pool(threads)?, progress })
    }
}

impl Runner {
    pub fn run<T: Send>(
        &self,
        py: Python<'_>,
        job: impl FnOnce(&Monitor) -> parsicnv::Result<T> + Send,
    ) -> PyResult<T> {
        let monitor = &Monitor::default();
        py.detach(|| {
            self.pool.in_place_scope(|scope| {
                let (sender, receiver) = mpsc::channel();
                scope.spawn(move |_| drop(sender.send(job(monitor))));
                loop {
                    match receiver.recv_timeout(POLL) {
                        Ok(outcome) => return outcome.map_err(to_python),
                        Err(RecvTimeoutError::Timeout) => {
                            self.poll(monitor).inspect_err(|_| monitor.cancel())?
                        }
                        // The job panicked, and the scope passes that on as it ends.
                        Err(RecvTimeoutError::Disconnected) => {
                            return Err(to_python(parsicnv::Error::Cancelled));
                        }
                    }
                }
            })
        })
    }

    fn poll(&self, monitor: &Monitor) -> PyResult<()> {
        Python::attach(|py| {
            py.check_signals()?;
            self.progress.iter().try_for_each(|progress| progress.call1(py, (monitor.progress(),)).map(drop))
        })
    }
}

/// The pool of the last call if it fits: warm threads matter for jobs of a millisecond.
fn shared_pool(threads: usize) -> PyResult<Arc<ThreadPool>> {
    static LAST: Mutex<Option<(u32, Arc<ThreadPool>)>> = Mutex::new(None);
    let mut last = LAST.lock().unwrap_or_else(PoisonError::into_inner);
    let process = std::process::id();
    // A forked child inherits the pool without its threads, and must neither use it nor stop it.
    std::mem::forget(last.take_if(|(owner, _)| *owner != process));
    if let Some((_, pool)) = last.as_ref().filter(|(_, pool)| pool.current_num_threads() == threads) {
        return Ok(pool.clone());
    }
    let pool = ThreadPoolBuilder::new().num_threads(threads).build();
    let pool = Arc::new(pool.map_err(|error| PyOSError::new_err(error.to_string()))?);
    *last = Some((process, pool.clone()));
    Ok(pool)
}
