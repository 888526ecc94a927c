//! The history is pruned very often under test, which the Python properties cannot reach.

use super::*;

/// The best score by the recurrence itself, with every layer kept.
fn best_score(scores: &[f32], states: usize, jumps: &DenseJumps, min_length: usize) -> f64 {
    let mut best = vec![vec![0.0; states]];
    for end in 1..=scores.len() / states {
        let layer = (0..states).map(|to| {
            let sum = |start: usize| (start..end).map(|at| f64::from(scores[at * states + to])).sum::<f64>();
            let start = end.saturating_sub(min_length);
            (0..states)
                .filter(|&from| from != to && start > 0)
                .map(|from| best[start][from] + prior(jumps, start, from, to) + sum(start))
                .fold(best[end - 1][to] + sum(end - 1), f64::max)
        });
        best.push(layer.collect());
    }
    best[best.len() - 1].iter().copied().fold(f64::NEG_INFINITY, f64::max)
}

fn prior(jumps: &DenseJumps, position: usize, from: usize, to: usize) -> f64 {
    jumps.sites().binary_search(&position).map_or(jumps.at(position), |site| jumps.at_site(site, from, to))
}

#[test]
fn pruning_keeps_the_best_path() {
    let mut seed = 1u64;
    let mut draw = |bound: u64| {
        seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (seed >> 33) % bound
    };
    for (states, min_length) in [(2, 1), (3, 4), (9, 17), (20, 60), (70, 5), (4, 128), (3, 300)] {
        let positions = 2000;
        let values: Vec<f32> = (0..positions * states).map(|_| -(draw(64) as f32) / 8.0).collect();
        let priors: Vec<f64> = (0..positions).map(|_| -(draw(12) as f64)).collect();
        let sites: Vec<usize> = (0..positions).filter(|_| draw(30) == 0).collect();
        let site_priors: Vec<f64> =
            (0..sites.len() * states * states).map(|_| 4.0 - draw(20) as f64).collect();
        let scores = DenseScores::new(&values, states).unwrap();
        let jumps = DenseJumps::new(&scores, &priors, &sites, &site_priors).unwrap();

        let path = best_path(&scores, &jumps, min_length).unwrap();
        let state_at = |at: usize| path[path.partition_point(|segment| segment.start <= at) - 1].state;
        let stays: f64 = (0..positions).map(|at| f64::from(values[at * states + state_at(at)])).sum();
        let leaps: f64 =
            path.windows(2).map(|pair| prior(&jumps, pair[1].start, pair[0].state, pair[1].state)).sum();
        assert_eq!(stays + leaps, best_score(&values, states, &jumps, min_length));
    }
}
