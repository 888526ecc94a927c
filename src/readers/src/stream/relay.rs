//! Lets workers run side by side, yet take certain steps in the order of their work.

use std::mem;
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::thread;

/// Deals out turns with a baton, which is the state that the ordered step works on.
pub(crate) struct Relay<B>(Receiver<B>);

/// A place in the order. Dropping it ends the relay, so a failure leaves no worker waiting.
pub(crate) struct Turn<B> {
    previous: Receiver<B>,
    next: SyncSender<B>,
}

impl<B> Relay<B> {
    pub fn new(baton: B) -> Self {
        let (first, receiver) = sync_channel(1);
        drop(first.send(baton));
        Self(receiver)
    }

    pub fn next_turn(&mut self) -> Turn<B> {
        let (next, receiver) = sync_channel(1);
        Turn { previous: mem::replace(&mut self.0, receiver), next }
    }
}

impl<B> Turn<B> {
    /// Waits for the baton, and passes it on if `step` succeeds. Returns `None` if an earlier turn failed.
    pub fn take<T, E>(self, step: impl FnOnce(&mut B) -> Result<T, E>) -> Result<Option<T>, E> {
        let Ok(mut baton) = self.previous.recv() else { return Ok(None) };
        let outcome = step(&mut baton)?;
        drop(self.next.send(baton));
        Ok(Some(outcome))
    }
}

/// Runs `work` on that many threads. They wait for each other, which could deadlock in rayon's shared pool.
pub(crate) fn run_workers<E: Send>(workers: usize, work: impl Fn() -> Result<(), E> + Sync) -> Result<(), E> {
    thread::scope(|scope| {
        let others: Vec<_> = (1..workers).map(|_| scope.spawn(&work)).collect();
        let own = work();
        let joined = others.into_iter().map(|other| other.join());
        joined
            .map(|outcome| outcome.unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            .fold(own, Result::and)
    })
}
