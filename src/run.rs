//! Running a job on its own threads while the caller watches and may cancel it.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::error::{Error, Result};

const WATCH_INTERVAL: Duration = Duration::from_millis(50);

/// What a job shares with its watcher.
#[derive(Default)]
pub struct Control {
    cancelled: AtomicBool,
    done: AtomicU64,
}

impl Control {
    /// Jobs call this at least every few tens of milliseconds.
    #[inline]
    pub fn check(&self) -> Result<()> {
        if self.cancelled.load(Relaxed) { Err(Error::Cancelled) } else { Ok(()) }
    }

    /// Reports finished work, in whatever unit the job's progress bar uses.
    pub fn advance(&self, units: u64) {
        self.done.fetch_add(units, Relaxed);
    }

    pub fn cancel(&self) {
        self.cancelled.store(true, Relaxed);
    }
}

/// The last job's pool and the process that made it. Starting threads would double a short job.
static SPARE: Mutex<Option<(u32, ThreadPool)>> = Mutex::new(None);

/// A pool that no other job is using. Nothing waits for the lock, which a fork can leave held.
fn take_pool(threads: usize) -> Result<ThreadPool> {
    match SPARE.try_lock().ok().and_then(|mut spare| spare.take()) {
        // A forked child has none of its parent's threads.
        Some((process, pool)) if process != std::process::id() => std::mem::forget(pool),
        Some((_, pool)) if pool.current_num_threads() == threads => return Ok(pool),
        _ => {}
    }
    ThreadPoolBuilder::new().num_threads(threads).build().map_err(|cause| {
        Error::Input(format!("cannot start {threads} threads ({cause}); ask for fewer"))
    })
}

/// Runs `job` in a rayon pool of `threads`, and passes newly finished work to `watch` at short
/// intervals and at the end. If `watch` returns false the job is cancelled.
pub fn supervise<T: Send>(
    threads: usize,
    job: impl FnOnce(&Control) -> Result<T> + Send,
    mut watch: impl FnMut(u64) -> bool,
) -> Result<T> {
    let pool = take_pool(threads)?;
    let control = &Control::default();
    let (sender, receiver) = channel();
    let result = pool.in_place_scope(|scope| {
        scope.spawn(move |_| drop(sender.send(job(control))));
        loop {
            let waited = receiver.recv_timeout(WATCH_INTERVAL);
            if control.check().is_ok() && !watch(control.done.swap(0, Relaxed)) {
                control.cancel();
            }
            match waited {
                Ok(result) => break result,
                Err(RecvTimeoutError::Timeout) => {}
                // The job panicked, and the scope passes that on.
                Err(RecvTimeoutError::Disconnected) => break Err(Error::Cancelled),
            }
        }
    });
    if let Ok(mut spare) = SPARE.try_lock() {
        spare.get_or_insert((std::process::id(), pool));
    }
    control.check().and(result)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reports_all_progress() {
        let mut seen = 0;
        let job = |control: &Control| {
            control.advance(7);
            Ok(rayon::current_num_threads())
        };
        let result = supervise(3, job, |units| {
            seen += units;
            true
        });
        assert_eq!((result, seen), (Ok(3), 7));
    }

    #[test]
    fn the_watcher_stops_an_endless_job() {
        let endless = |control: &Control| -> Result<()> {
            loop {
                control.check()?;
            }
        };
        assert_eq!(supervise(1, endless, |_| false), Err(Error::Cancelled));
    }
}
