//! Turns a rescored path into segments, with both confidences and an interval for the copy number.

use std::ops::Range;

use super::{CopyScale, Kind, Piece, Rescored, State};

/// The share of the posterior beyond each end of an interval.
const TAIL: f64 = 0.025;
/// The normal deviate with that tail.
const TAIL_DEVIATIONS: f64 = 1.96;
/// The least distance from a whole number, in copies, that shows as a subclone.
const SUBCLONAL_DISTANCE: f64 = 0.2;

/// Another purity and ploidy that may be the true one.
#[derive(Clone, Copy, Debug)]
pub struct Alternative {
    /// Its posterior probability.
    pub probability: f64,
    /// Its copy numbers' levels.
    pub scale: CopyScale,
}

/// Neighbouring pieces in one state.
#[derive(Clone, Debug)]
pub struct Segment {
    /// Its pieces.
    pub pieces: Range<usize>,
    /// The index of its state.
    pub state: usize,
    /// Its mean level.
    pub mean: f64,
    /// The call. Unless the state is clonal or inherited, it is the nearest to the mean.
    pub copy_number: f64,
    /// The 95% interval of the copy number.
    pub interval: [f64; 2],
    /// The chance that a base of it has another copy number.
    pub error: f64,
    /// The chance that a base of it does not differ from the baseline as called. It is 1 if there is no event.
    pub event_error: f64,
}

/// The segments of a path. Both errors include the chance that one of the `alternatives` is the true scale.
pub fn segments(
    pieces: &[Piece],
    states: &[State],
    rescored: &Rescored,
    scale: CopyScale,
    alternatives: &[Alternative],
) -> Vec<Segment> {
    let path = &rescored.path;
    let starts = (0..pieces.len()).filter(|&at| at == 0 || pieces[at].is_first || path[at] != path[at - 1]);
    let bounds: Vec<usize> = starts.chain([pieces.len()]).collect();
    let summarise = |range: Range<usize>| {
        let own = &pieces[range.clone()];
        let weight: f64 = own.iter().map(|piece| piece.weight + 1e-30).sum();
        let (mut mean, mut deviation, mut variance) = (0.0, 0.0, 0.0);
        let mut posterior = vec![0.0; states.len()];
        for (at, piece) in range.clone().zip(own) {
            let share = (piece.weight + 1e-30) / weight;
            mean += share * piece.mean;
            // Sampling errors are independent, and waves are taken to be shared.
            variance += share * share * piece.sampling * (piece.mean + piece.stray);
            deviation += share * piece.mean * piece.wave.sqrt();
            let row = &rescored.posterior[at * states.len()..];
            posterior.iter_mut().zip(row).for_each(|(total, chance)| *total += share * chance);
        }
        let measure = Measure { mean, deviation: (variance + deviation * deviation).sqrt() };
        score(
            range.clone(),
            path[range.start],
            states,
            &posterior,
            measure,
            own[0].baseline,
            scale,
            alternatives,
        )
    };
    bounds.windows(2).map(|pair| summarise(pair[0]..pair[1])).collect()
}

#[derive(Clone, Copy)]
struct Measure {
    mean: f64,
    deviation: f64,
}

impl Measure {
    /// The nearest whole copy number to the mean plus so many standard `deviations`.
    fn nearest(self, scale: CopyScale, deviations: f64) -> f64 {
        scale.copies(self.mean + deviations * self.deviation).round().max(0.0)
    }

    /// The chance that the true level is over half a copy from `copies`.
    fn chance_beyond(self, scale: CopyScale, copies: f64) -> f64 {
        let tail = |distance: f64| libm::erfc(distance / (self.deviation * std::f64::consts::SQRT_2)) / 2.0;
        tail(scale.level(copies + 0.5) - self.mean) + tail(self.mean - scale.level(copies - 0.5))
    }
}

#[expect(clippy::too_many_arguments)]
fn score(
    pieces: Range<usize>,
    state: usize,
    states: &[State],
    posterior: &[f64],
    measure: Measure,
    baseline: f64,
    scale: CopyScale,
    alternatives: &[Alternative],
) -> Segment {
    let called = &states[state];
    let is_exact = matches!(called.kind, Kind::Clonal | Kind::Inherited);
    let copy_number = if is_exact { called.copies } else { measure.nearest(scale, 0.0) };
    let direction = |copies: f64| copies.partial_cmp(&baseline);
    let way = direction(if called.kind == Kind::Artefact { copy_number } else { called.copies });
    let is_unbalanced = |state: &State| (state.minor - (baseline / 2.0).floor()).abs() > 0.0;
    let is_neutral = way.is_some_and(|way| way.is_eq());

    // Each way to read the segment, as its chance and the lowest and highest copy number that it allows.
    let mut readings = Vec::new();
    let (mut error, mut event_error) = (0.0, 0.0);
    let own_scale = (1.0 - alternatives.iter().map(|other| other.probability).sum::<f64>()).max(0.0);
    for (state, chance) in states.iter().zip(posterior.iter().map(|chance| chance * own_scale)) {
        let measured = [-TAIL_DEVIATIONS, TAIL_DEVIATIONS].map(|side| measure.nearest(scale, side));
        let (wrong, range) = match state.kind {
            Kind::Amplified => (measure.chance_beyond(scale, copy_number), measured),
            Kind::Artefact => (1.0, [measured[0].min(baseline), measured[1].max(baseline)]),
            // A segment that is called subclonal is wrong in the cells that have the other number.
            _ if !is_exact => {
                ((state.copies - copy_number).abs().min(1.0), [state.copies.floor(), state.copies.ceil()])
            }
            _ => (f64::from(state.copies.round() != copy_number), [state.copies.round(); 2]),
        };
        let agrees = if is_neutral { is_unbalanced(state) } else { direction(state.copies) == way };
        error += chance * if state.kind == Kind::Amplified && is_exact { 1.0 } else { wrong };
        event_error += if agrees { 0.0 } else { chance };
        readings.push((chance, range));
    }
    for other in alternatives {
        let noise = TAIL_DEVIATIONS * measure.deviation / other.scale.spacing;
        // The doubt about the level holds at every scale. Beyond the call, each state stands for its own level.
        for (at, (own, chance)) in states.iter().zip(posterior).enumerate().filter(|(_, pair)| *pair.1 > 0.0)
        {
            let is_measured = at == state || matches!(own.kind, Kind::Amplified | Kind::Artefact);
            let exact = match own.kind {
                // An inherited level is the same at every purity.
                Kind::Inherited => own.copies,
                _ => other.scale.copies(if is_measured { measure.mean } else { own.level }),
            };
            let (nearest, chance) = (exact.round().max(0.0), chance * other.probability);
            let is_subclonal = (exact - nearest).abs() > SUBCLONAL_DISTANCE.max(noise);
            // Unequal alleles are an event at any scale.
            let agrees = if is_neutral {
                is_unbalanced(own)
            } else {
                own.kind != Kind::Artefact && direction(if is_subclonal { exact } else { nearest }) == way
            };
            error += if nearest == copy_number { 0.0 } else { chance };
            event_error += if agrees { 0.0 } else { chance };
            readings.push((chance, [nearest; 2]));
        }
    }
    let is_event = !is_neutral || is_unbalanced(called);
    let interval = [bound(&mut readings, 0).min(copy_number), bound(&mut readings, 1).max(copy_number)];
    let event_error = if is_event { event_error.min(1.0) } else { 1.0 };
    Segment { pieces, state, mean: measure.mean, copy_number, interval, error: error.min(1.0), event_error }
}

/// The lowest (`side` 0) or highest (1) copy number, once a tail of the readings is left out.
fn bound(readings: &mut [(f64, [f64; 2])], side: usize) -> f64 {
    let sign = if side == 0 { 1.0 } else { -1.0 };
    readings.sort_unstable_by(|a, b| (sign * a.1[side]).total_cmp(&(sign * b.1[side])));
    let mut passed = 0.0;
    let found = readings.iter().find(|reading| {
        passed += reading.0;
        passed > TAIL
    });
    found.map_or(f64::NAN, |reading| reading.1[side])
}
