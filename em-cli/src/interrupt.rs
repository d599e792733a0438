//! Ctrl-C. It ends the program at once, except that a fit gets a moment to stop and to report.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::Duration;

use em_families::files::exit_cleanly;

/// The exit status after Ctrl-C.
pub const INTERRUPTED: u8 = 130;

/// How long a fit may take to stop by itself.
const GRACE: Duration = Duration::from_millis(600);

/// Whether Ctrl-C has asked the library to stop.
pub static MUST_STOP: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

/// What saves a fit that is under way, if it does not stop in time.
type Rescue = Option<Box<dyn FnOnce() + Send>>;
static RESCUE: Mutex<Rescue> = Mutex::new(None);

/// The rescue. While it is held, only a second Ctrl-C ends the program.
pub fn rescue() -> MutexGuard<'static, Rescue> {
    RESCUE.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn was_interrupted() -> bool {
    MUST_STOP.load(SeqCst)
}

pub fn listen() {
    // If no handler can be set, Ctrl-C ends the program as usual.
    let _ = ctrlc::set_handler(|| {
        if MUST_STOP.swap(true, SeqCst) {
            exit_cleanly(INTERRUPTED);
        }
        thread::spawn(|| {
            if rescue().is_some() {
                thread::sleep(GRACE);
            }
            let mut rescue = rescue();
            rescue.take().into_iter().for_each(|save| save());
            exit_cleanly(INTERRUPTED)
        });
    });
}
