//! Runs a loop with the widest vector instructions that the CPU has.

use std::sync::atomic::{AtomicBool, Ordering};

use pulp::{Arch, WithSimd};

static PORTABLE: AtomicBool = AtomicBool::new(false);

/// Starts a cache line. A vector that straddles two takes twice as long to load or store.
#[repr(align(64))]
pub struct Aligned<T>(pub T);

/// Makes every kernel take the path of a CPU without vector extensions, to check that both agree.
pub fn use_portable_path(portable: bool) {
    PORTABLE.store(portable, Ordering::Relaxed);
}

/// Compiles `work` once for each instruction set, and picks one at run time.
///
/// Only inlined code is compiled anew, so mark the closure and what it calls `#[inline(always)]`.
#[inline(always)]
pub fn vectorised<T>(work: impl FnOnce() -> T) -> T {
    dispatch(work)
}

/// Like [`vectorised`], for work that is written with pulp's vector types.
#[inline(always)]
pub fn dispatch<W: WithSimd>(work: W) -> W::Output {
    let arch = if PORTABLE.load(Ordering::Relaxed) { Arch::Scalar } else { Arch::new() };
    arch.dispatch(work)
}
