//! How much data may be held in memory, and how to stay within that.

use anyhow::{Result, ensure};
use em_core::{Cutoff, Draw, Drawn, Error, Mixture, MixtureComponent, Source, Statistics, Summary};
use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System};

/// What the program, the reader's buffers and one streamed piece need.
pub const LEAST_MEMORY: u64 = 64 << 20;

/// What a thread needs for its stack and its buffers.
const THREAD_MEMORY: u64 = 8 << 20;

/// Prepares the program for a `cap` or a resource limit, and returns the threads that it then has room for.
pub fn economise(cap: Option<u64>) -> Result<Option<usize>> {
    let Some(least) = cap.into_iter().chain(resource_limit()).min() else { return Ok(None) };
    ensure!(least >= LEAST_MEMORY, "ulimit allows under {}M of memory; raise it", LEAST_MEMORY >> 20);
    // glibc gives each thread a heap of its own, with 64 MiB of address space, and reads this only at the start.
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    if let (None, Ok(program)) = (std::env::var_os("MALLOC_ARENA_MAX"), std::env::current_exe()) {
        let mut again = std::process::Command::new(program);
        again.args(std::env::args_os().skip(1)).env("MALLOC_ARENA_MAX", (1 + least / (1 << 30)).to_string());
        let _went_on = std::os::unix::process::CommandExt::exec(&mut again);
    }
    let threads = (least / THREAD_MEMORY) as usize;
    Ok(std::thread::available_parallelism().is_ok_and(|cores| cores.get() > threads).then_some(threads))
}

/// The bytes of rows that may be held under `cap`, or else under what is available. Their buffer grows by
/// doubling and families cache what they derive from them, so the rows themselves get a third.
pub fn room_for_rows(cap: Option<u64>) -> u64 {
    let available = available();
    cap.map_or(available, |cap| cap.min(available)).saturating_sub(LEAST_MEMORY / 2).max(LEAST_MEMORY / 4) / 3
}

/// The copies that a fit holds of a sample's cells, and of a mixture's sums.
const SAMPLE_COPIES: f64 = 3.5;
const MIXTURE_COPIES: f64 = 12.0;

/// A source that refuses a model or a sample for which `ulimit` leaves no room. Neither can be streamed.
pub struct Guarded<S> {
    pub source: S,
    pub rows: usize,
    pub columns: usize,
}

fn make_sure_of(numbers: f64, what: &str) -> em_core::Result<()> {
    let needed = numbers * size_of::<f64>() as f64;
    if resource_limit().is_none() || needed < available() as f64 {
        return Ok(());
    }
    let what = format!(
        "{what} needs about {:.0}M of memory, which is more than is left",
        needed / f64::from(1 << 20)
    );
    Err(Error::unsupported(what, "raise ulimit, or fit fewer columns or components"))
}

impl<C: MixtureComponent, S: Source<C>> Source<C> for Guarded<S> {
    fn summarize(&self, enough: usize) -> em_core::Result<Summary> {
        self.source.summarize(enough)
    }

    fn check(&self, component: &C, k: usize) -> em_core::Result<()> {
        make_sure_of(MIXTURE_COPIES * (k * component.n_statistics()) as f64, "the model")?;
        self.source.check(component, k)
    }

    fn sample(&self, draw: &Draw<C>) -> em_core::Result<Drawn> {
        let cells = draw.rate.min(1.0) * (self.rows * self.columns) as f64;
        make_sure_of(SAMPLE_COPIES * cells, "the search's sample")?;
        self.source.sample(draw)
    }

    fn pass(&self, mixture: &Mixture<C>, cutoff: Cutoff) -> em_core::Result<Statistics> {
        self.source.pass(mixture, cutoff)
    }

    fn pooled_pass(&self, mixture: &Mixture<C>) -> em_core::Result<Statistics> {
        self.source.pooled_pass(mixture)
    }

    fn distinct(&self, most: usize) -> em_core::Result<Option<Drawn>> {
        self.source.distinct(most)
    }

    fn classify(&self, mixtures: &[&Mixture<C>]) -> em_core::Result<Vec<em_core::Classification>> {
        self.source.classify(mixtures)
    }

    fn in_memory(&self) -> Option<&em_core::Dataset> {
        self.source.in_memory()
    }
}

/// The least of what the machine, this process's control group and its resource limits leave.
fn available() -> u64 {
    let Ok(mut system) = System::new() else { return resource_limit().unwrap_or(u64::MAX) };
    system.refresh_memory();
    let pids = Vec::from_iter(sysinfo::get_current_pid());
    let memory = ProcessRefreshKind::nothing().with_memory().without_tasks();
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&pids), false, memory);
    let process = system.processes().values().next();
    // The group's cached files give way, so only its processes' own memory counts as used.
    let group =
        process.and_then(|own| own.cgroup_limits()).map(|group| group.total_memory.saturating_sub(group.rss));
    let limit =
        resource_limit().map(|limit| limit.saturating_sub(process.map_or(0, |own| own.virtual_memory())));
    let machine = Some(system.available_memory()).filter(|&bytes| bytes > 0);
    [machine, group, limit].into_iter().flatten().min().unwrap_or(u64::MAX)
}

/// The lower of `ulimit -v` and `ulimit -d`.
#[cfg(unix)]
fn resource_limit() -> Option<u64> {
    use rustix::process::{Resource, getrlimit};
    [Resource::As, Resource::Data].into_iter().filter_map(|resource| getrlimit(resource).current).min()
}

#[cfg(not(unix))]
fn resource_limit() -> Option<u64> {
    None
}
