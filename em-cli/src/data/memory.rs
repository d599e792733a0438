//! How much data may be held in memory.

use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System};

/// What the program, the reader's buffers and one streamed piece need.
pub const LEAST_MEMORY: u64 = 64 << 20;

/// The bytes of rows that may be held under `cap`, or else under what is available. Rows are copied as they
/// are packed and families cache what they derive from them, so the rows themselves get a third.
pub fn room_for_rows(cap: Option<u64>) -> u64 {
    let available = available();
    cap.map_or(available, |cap| cap.min(available)).saturating_sub(LEAST_MEMORY / 2).max(LEAST_MEMORY / 4) / 3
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
