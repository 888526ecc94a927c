//! The statistics that both callers share.

pub mod scale;
