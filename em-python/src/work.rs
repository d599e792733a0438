//! Work on the thread pool, while the calling thread watches for Ctrl-C without the GIL.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, mpsc};
use std::time::Duration;

use em_core::{Error, Result};
use pyo3::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::refusal;

/// How often the calling thread lets Python handle signals.
const POLL: Duration = Duration::from_millis(50);

/// The most threads that may be asked for.
const MOST_THREADS: usize = 4096;

/// The number of threads (0 for one on each core), and the pool with the process that made it.
type Threads = (usize, Option<(u32, Arc<ThreadPool>)>);

static POOL: Mutex<Threads> = Mutex::new((0, None));

/// Sets the number of threads for later calls; 0 is what the environment allows. Results do not depend on it.
#[pyfunction]
pub fn set_threads(threads: i64) -> PyResult<()> {
    let threads = usize::try_from(threads).ok().filter(|&threads| threads <= MOST_THREADS);
    let threads = threads.ok_or_else(|| refusal(format!("threads must be from 0 to {MOST_THREADS}")))?;
    let mut pool = lock_pool();
    if pool.0 != threads {
        *pool = (threads, None);
    }
    Ok(())
}

fn lock_pool() -> MutexGuard<'static, Threads> {
    let mut pool = POOL.lock().unwrap_or_else(PoisonError::into_inner);
    // A forked child inherits the pool without its threads, so it can neither use nor stop it.
    std::mem::forget(pool.1.take_if(|(process, _)| *process != std::process::id()));
    pool
}

/// The threads that `RAYON_NUM_THREADS` allows, or else `OMP_NUM_THREADS`, which joblib sets in its workers. 0 is all.
fn allowed() -> usize {
    let read = |name| std::env::var(name).ok()?.split(',').next()?.trim().parse::<usize>().ok();
    read("RAYON_NUM_THREADS").or_else(|| read("OMP_NUM_THREADS")).unwrap_or(0).min(MOST_THREADS)
}

fn pool() -> PyResult<Arc<ThreadPool>> {
    let (threads, slot) = &mut *lock_pool();
    let pool = match slot.take() {
        Some((_, pool)) => pool,
        None => ThreadPoolBuilder::new()
            .num_threads(if *threads == 0 { allowed() } else { *threads })
            .build()
            .map_err(refusal)?
            .into(),
    };
    Ok(slot.insert((std::process::id(), pool)).1.clone())
}

type Errand<'a> = Box<dyn FnOnce(Python) -> PyResult<()> + Send + 'a>;

/// The thread that called from Python, as the work sees it.
pub struct Caller<'a>(mpsc::Sender<Errand<'a>>);

impl<'a> Caller<'a> {
    /// Runs `errand` on the calling thread, whose Python state (a Spark job group, a redirected
    /// output) it may need. An exception ends the work, and is what the caller sees.
    pub fn ask<T: Send + 'a>(&self, errand: impl FnOnce(Python) -> PyResult<T> + Send + 'a) -> Result<T> {
        let (reply, answer) = mpsc::channel();
        drop(self.0.send(Box::new(move |py| errand(py).map(|value| drop(reply.send(value))))));
        answer.recv().map_err(|error| Error::Source(error.into()))
    }
}

/// Runs `work` on the pool. A Python exception, Ctrl-C included, sets `stop` and is raised when the
/// work returns.
pub fn watched<'a, T: Send>(
    py: Python,
    stop: &AtomicBool,
    work: impl FnOnce(&Caller<'a>) -> T + Send,
) -> PyResult<T> {
    let pool = pool()?;
    stop.store(false, Ordering::Relaxed);
    py.detach(|| {
        let (mut outcome, (caller, errands)) = (None, mpsc::channel());
        pool.in_place_scope(|scope| {
            scope.spawn(|_| outcome = Some(work(&Caller(caller))));
            serve(errands).inspect_err(|_| stop.store(true, Ordering::Relaxed))
        })?;
        Ok(outcome.expect("the scope waits for the work"))
    })
}

/// Runs errands and signal handlers until the work ends or one of them raises.
fn serve(errands: mpsc::Receiver<Errand>) -> PyResult<()> {
    loop {
        match errands.recv_timeout(POLL) {
            Ok(errand) => Python::attach(|py| errand(py).and_then(|()| py.check_signals()))?,
            Err(mpsc::RecvTimeoutError::Timeout) => Python::attach(|py| py.check_signals())?,
            Err(mpsc::RecvTimeoutError::Disconnected) => return Ok(()),
        }
    }
}

/// Runs one sweep over the rows on the pool, without the GIL.
pub fn sweep<T: Send>(py: Python, work: impl FnOnce() -> T + Send) -> PyResult<T> {
    let pool = pool()?;
    Ok(py.detach(|| pool.install(work)))
}
