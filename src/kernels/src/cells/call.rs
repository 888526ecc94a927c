//! Calls one cell or pseudobulk: its noise, candidate breakpoints from the network, and the core's rescoring.

use super::candidates::{ANCHOR, HIGH_LEVEL, Network, Profile};
use super::guide::{Guide, Template, likeliest};
use super::{Cell, Grouped, STRAY, Sums, WINDOW_READS, math, require_tiling, sorted, stretches};
use crate::model::{self, Alternative, CopyScale, Kind, Noise, Piece};
use crate::{Error, require};

/// Bins that the network takes together at most. A breakpoint is then placed among them.
const LONGEST_GROUP: usize = 16;
/// Reads in about the smallest event that a Poisson cell shows. The network takes the noise at that size.
const EVENT_READS: f64 = 600.0;
/// Bases up to which a pair of windows seldom holds a breakpoint, so that noise shows before any call.
const QUIET_BASES: f64 = 4e6;
/// The share of a breakpoint's cost at which the network proposes it.
const GENEROSITY: f64 = 0.7;
/// Bases of a typical repeat or pile-up. Bins this near each other may all be wrong for one reason.
const REPEAT_BASES: f64 = 80e3;
/// The fewest degrees of freedom of a long piece. The measured tails are those of spikes and breakpoints.
const LONG_TAIL: f64 = 40.0;

/// What the calls of all cells share.
pub struct Setting<'a> {
    /// The edges of the contigs.
    pub contigs: &'a [usize],
    /// The usable bases before each bin, and after the last.
    pub bases: &'a [i64],
    /// The same, where a bin beside a repeat counts for less.
    pub clean_bases: &'a [f64],
    /// The bins that follow a long gap, rising. Segments are cut there.
    pub gaps: &'a [usize],
    /// The cost of a breakpoint, in nats.
    pub penalty: f64,
}

/// What is known of a cell before its call.
pub struct Prior<'a> {
    /// The copy number at which its counts are as expected.
    pub ploidy: f64,
    /// Other ploidies, each as a multiple of that and its probability.
    pub alternatives: &'a [[f64; 2]],
    /// The copy numbers that are no event.
    pub baseline: &'a Profile,
    /// The clones that it may belong to, the likeliest first.
    pub clones: &'a [&'a Template],
    /// Whether it is a sum of cells. Their own noise has averaged out, so what exceeds Poisson is bias.
    pub is_sum: bool,
}

/// A segment of a call.
pub struct Row {
    /// Its first bin.
    pub first: usize,
    /// Its mean, in copies.
    pub fractional: f64,
    /// Its copy number if it were no event.
    pub baseline: f64,
    /// Whether its depth does not behave as copy number.
    pub is_artefact: bool,
    /// Its call and the chances of error.
    pub segment: model::Segment,
}

/// A cell's segments.
pub struct Call {
    /// They tile its bins.
    pub rows: Vec<Row>,
    /// The index of its clone among the prior's.
    pub clone: usize,
    /// The variance over the mean of its reads, at the size of the smallest events.
    pub dispersion: f64,
}

/// Calls a cell whose expected counts sum to its reads.
///
/// # Errors
/// If the setting or the prior is of other bins, or the ploidy is not positive.
pub fn call(cell: Cell<'_>, setting: &Setting<'_>, prior: &Prior<'_>) -> Result<Call, Error> {
    check(cell.counts.len(), setting, prior)?;
    let groups = Groups::new(cell, setting, prior);
    let mut scale = CopyScale { spacing: 1.0 / prior.ploidy, offset: 0.0 };
    let clones: Vec<Template> = prior.clones.iter().map(|clone| clone.in_groups(&groups.edges)).collect();
    let mut noise = groups.noise(clones.first().map(|clone| &clone.profile), scale);
    let chosen = likeliest(&groups.sums, &groups.contigs, &clones, prior.ploidy, &noise);
    let flat = Template::without_events(prior.baseline, prior.ploidy);
    let clone = prior.clones.get(chosen).copied().unwrap_or(&flat);

    // Every whole number up to this is a state.
    let highest = (2.0 * prior.ploidy + 3.0).clamp(8.0, 64.0).floor();
    let network = groups.network(prior.ploidy, highest, &noise, GENEROSITY * setting.penalty);
    let guide = clone.in_groups(&groups.edges).profile;
    let mut path = network.best_profile(groups.cell.cell(), &groups.contigs, &guide)?;
    let likely =
        sorted([setting.contigs, setting.gaps, &prior.baseline.edges, &clone.profile.edges].concat());
    let edges = sorted([placed(cell, &path, &groups.edges, &likely, scale), likely.clone()].concat());
    let resolution = groups.bin_size.max(WINDOW_READS * noise.dispersion * groups.bases_per_read);
    let mut pieces = pieces(cell, setting, &edges, &likely, resolution);
    for (piece, &first) in pieces.iter_mut().zip(&edges) {
        (piece.usual, piece.baseline) = (clone.profile.at(first), prior.baseline.at(first));
    }

    // The share of the noise beyond Poisson that is bias, and so grows with the square of an amplicon's level.
    let bias_share = if prior.is_sum { 1.0 } else { 1.0 / HIGH_LEVEL };
    let mut is_settled = !clones.is_empty();
    let (guide, rescored) = loop {
        scale.spacing = groups.spacing(&path, highest).unwrap_or(scale.spacing);
        noise.describe(&mut pieces);
        for (piece, bins) in pieces.iter_mut().zip(stretches(&edges)) {
            // A piece has as many degrees of freedom as it has bins, times the repeats that would fill it.
            let clean = setting.clean_bases[bins.end] - setting.clean_bases[bins.start];
            // Poor mapping seldom multiplies the depth.
            let clean = if piece.mean > 2.0 * HIGH_LEVEL { clean.midpoint(piece.length) } else { clean };
            let witnesses = (clean / groups.bin_size) * (clean / REPEAT_BASES);
            piece.tail = piece.tail.max(LONG_TAIL).min(witnesses.max(1.0));
            piece.sampling *=
                1.0 + (1.0 - 1.0 / noise.dispersion) * bias_share * (piece.mean - HIGH_LEVEL).max(0.0);
        }
        let guide = Guide::new(clone, &pieces, &edges, scale, highest);
        let rescored = model::rescore(&pieces, &guide.states, scale, &guide);
        if is_settled {
            break (guide, rescored);
        }
        // With no clone, breakpoints passed for waves. So the noise is measured again, about this call.
        path = groups.profile(&model::segments(&pieces, &guide.states, &rescored, scale, &[]), &edges);
        (noise, is_settled) = (groups.noise(Some(&path), scale), true);
    };

    // A piece that a gap cuts off may belong to the next segment, so it gets confidences of its own.
    for (piece, first) in pieces.iter_mut().zip(&edges) {
        piece.is_first |= setting.gaps.binary_search(first).is_ok() || prior.baseline.edges.contains(first);
    }
    let alternative = |&[factor, probability]: &[f64; 2]| Alternative {
        probability,
        scale: CopyScale { spacing: scale.spacing / factor, offset: 0.0 },
    };
    let alternatives: Vec<_> = prior.alternatives.iter().map(alternative).collect();
    let rows =
        model::segments(&pieces, &guide.states, &rescored, scale, &alternatives).into_iter().map(|segment| {
            Row {
                first: edges[segment.pieces.start],
                fractional: scale.copies(segment.mean),
                baseline: pieces[segment.pieces.start].baseline,
                is_artefact: guide.states[segment.state].kind == Kind::Artefact,
                segment,
            }
        });
    Ok(Call { rows: rows.collect(), clone: chosen, dispersion: groups.dispersion(&noise) })
}

fn check(bins: usize, setting: &Setting<'_>, prior: &Prior<'_>) -> Result<(), Error> {
    require_tiling(setting.contigs, bins)?;
    let is_sized = [setting.bases.len(), setting.clean_bases.len()] == [bins + 1; 2];
    require(is_sized && setting.gaps.iter().all(|&gap| gap < bins), "a call needs each bin's size")?;
    require(prior.ploidy > 0.0, "the ploidy must be positive")?;
    prior.baseline.check(bins)?;
    prior.clones.iter().try_for_each(|clone| {
        require(clone.is_variable.len() == clone.profile.copies.len(), "each segment needs its flag")?;
        clone.profile.check(bins)
    })
}

/// The pieces between `edges`, with their odds. The reads place a breakpoint within `resolution` bases.
///
/// At the `likely` edges, such as a centromere or a clone's breakpoint, any change costs half as much.
fn pieces(
    cell: Cell<'_>,
    setting: &Setting<'_>,
    edges: &[usize],
    likely: &[usize],
    resolution: f64,
) -> Vec<Piece> {
    // The length of the piece before, unless a likely edge starts it.
    let mut before = None;
    let piece = |bins: std::ops::Range<usize>| {
        let ([reads, weight], penalty) = (cell.slice(bins.clone()).totals(), setting.penalty);
        let is_first = setting.contigs.binary_search(&bins.start).is_ok();
        let is_likely = likely.binary_search(&bins.start).is_ok();
        let length = (setting.bases[bins.end] - setting.bases[bins.start]) as f64;
        // The lengths of events are even in the logarithm, over about nine powers of e.
        let ending = |length: f64| (math::ln(resolution / (9.0 * length)).min(-3.0) + penalty).max(0.0);
        let reversal = before.filter(|_| !is_likely).map_or(0.0, ending);
        before = (!is_likely).then_some(length);
        let jump = if is_first { -ANCHOR } else { -penalty * if is_likely { 0.5 } else { 1.0 } };
        Piece {
            is_first,
            mean: reads / weight.max(1e-30),
            weight,
            length,
            jump,
            reversal,
            ..Piece::default()
        }
    };
    stretches(edges).map(piece).collect()
}

/// The breakpoints of a `path` through `groups` of bins, each moved to its likeliest bin unless it is `fixed`.
fn placed(cell: Cell<'_>, path: &Profile, groups: &[usize], fixed: &[usize], scale: CopyScale) -> Vec<usize> {
    let place = |(&group, copies): (&usize, &[f64])| {
        let [left, right] = [copies[0], copies[1]].map(|copies| scale.level(copies).max(STRAY));
        let (per_read, mut gain) = (math::ln(left / right), 0.0);
        let gains = (groups[group - 1]..groups[group + 1] - 1).map(|bin| {
            gain += f64::from(cell.counts[bin]) * per_read - f64::from(cell.expected[bin]) * (left - right);
            (bin + 1, gain)
        });
        gains.max_by(|a, b| a.1.total_cmp(&b.1)).map_or(groups[group], |best| best.0)
    };
    let steps = path.edges[1..].iter().zip(path.copies.windows(2));
    steps.filter(|step| fixed.binary_search(&groups[*step.0]).is_err()).map(place).collect()
}

/// A cell in groups of bins that hold too few reads to place a breakpoint. None spans one of a clone's.
struct Groups {
    edges: Vec<usize>,
    /// The edges of the contigs, in groups.
    contigs: Vec<usize>,
    cell: Grouped,
    sums: Sums,
    bin_size: f64,
    bases_per_read: f64,
}

impl Groups {
    fn new(cell: Cell<'_>, setting: &Setting<'_>, prior: &Prior<'_>) -> Self {
        let bases = setting.bases[cell.counts.len()] as f64;
        let (bin_size, bases_per_read) =
            (bases / cell.counts.len() as f64, bases / math::sum(cell.counts).max(1e-3));
        let step = ((WINDOW_READS * bases_per_read / bin_size) as usize).clamp(1, LONGEST_GROUP);
        let known = prior.clones.iter().flat_map(|clone| &clone.profile.edges).chain(&prior.baseline.edges);
        let mut edges = Vec::with_capacity(cell.counts.len() / step + setting.contigs.len());
        for bins in stretches(&sorted(known.chain(setting.contigs).copied().collect())) {
            edges.extend(bins.step_by(step));
        }
        edges.push(cell.counts.len());
        let contigs =
            setting.contigs.iter().map(|first| edges.partition_point(|edge| edge < first)).collect();
        let cell = cell.grouped(&edges);
        Self { sums: Sums::of(cell.cell()), edges, contigs, cell, bin_size, bases_per_read }
    }

    /// The noise about a `profile` of the groups. With none, only short waves are measured.
    fn noise(&self, profile: Option<&Profile>, scale: CopyScale) -> Noise {
        let fitted = profile.map(|profile| self.sums.fitted(profile, scale.spacing));
        let quiet = (QUIET_BASES / self.bin_size.max(WINDOW_READS * self.bases_per_read)) as usize;
        let doublings = if fitted.is_some() { self.edges.len() } else { quiet.max(1).ilog2() as usize };
        self.sums.noise(&self.contigs, fitted.as_deref(), 1, doublings)
    }

    /// The variance over the mean of the reads in the smallest event.
    fn dispersion(&self, noise: &Noise) -> f64 {
        let reads = (EVENT_READS * noise.dispersion).min(2.0 * QUIET_BASES / self.bases_per_read);
        noise.dispersion + noise.wave(reads) * reads
    }

    /// Every whole number up to `highest`, then levels half as high again until none of the groups is higher.
    fn network(&self, ploidy: f64, highest: f64, noise: &Noise, penalty: f64) -> Network {
        let levels =
            self.cell.counts.iter().zip(&self.cell.expected).map(|(x, e)| x / e.max(WINDOW_READS as f32));
        let top = (ploidy * f64::from(levels.fold(0.0, f32::max))).max(highest);
        let ladder = std::iter::successors(Some(highest), |copies| Some((copies * 1.5).round()));
        let copies =
            (0..highest as u8).map(f64::from).chain(ladder.take_while(|&copies| copies <= top).take(48));
        Network::poisson(copies.collect(), ploidy, self.dispersion(noise), penalty)
    }

    /// The level of one copy that a `path` implies, leaving out lost and amplified segments.
    fn spacing(&self, path: &Profile, highest: f64) -> Option<f64> {
        let (mut reads, mut expected) = (0.0, 0.0);
        for (groups, &copies) in stretches(&path.edges).zip(&path.copies) {
            if 0.0 < copies && copies < highest {
                let own = self.sums.within(&groups);
                (reads, expected) = (reads + own[0], expected + copies * own[1]);
            }
        }
        (reads > 0.0).then(|| reads / expected)
    }

    /// The `segments` of the pieces between `edges`, to the nearest group.
    fn profile(&self, segments: &[model::Segment], edges: &[usize]) -> Profile {
        let mut profile = Profile { edges: vec![0], copies: Vec::new() };
        for segment in segments {
            let end = self.edges.partition_point(|&edge| edge < edges[segment.pieces.end]);
            if Some(&end) > profile.edges.last() {
                profile.edges.push(end);
                profile.copies.push(segment.copy_number);
            }
        }
        profile
    }
}
