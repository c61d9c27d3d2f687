use proptest::prelude::*;

use super::clock::Stretch;
use super::events::State;
use super::foci::Foci;
use super::ties::{Bits, Hashed, PairSet, Ties};
use super::*;
use crate::random::stream;

const PAIRS: [Pair; 6] = [[0, 1], [0, 2], [0, 3], [1, 2], [1, 3], [2, 3]];

fn tiny(foci: u32, formation: f64, dissolution: f64, migration: f64) -> Process {
    Process { n: 4, foci, formation, dissolution, migration, walk: None }
}

fn study(process: Process, start: Start, time: f64, replications: u64) -> Study {
    Study {
        cells: vec![Cell {
            variants: vec![(1.0, process)],
            cost: 1000,
            replications: 0..replications,
        }],
        start,
        times: vec![time],
        keep: Keep { snapshots: true, log: false },
        seed: 7,
    }
}

/// Numbers a state of four vertices: the assignment in base `foci`, then a bit per pair.
fn number(foci: u32, ties: &[Pair], assignment: &[u32]) -> usize {
    let graph: usize = (0..6).filter(|&bit| ties.contains(&PAIRS[bit])).map(|bit| 1 << bit).sum();
    graph + 64 * assignment.iter().rev().fold(0, |code, focus| code * foci + focus) as usize
}

/// The law of all states after `time`, from no ties and uniform foci, by uniformization.
fn exact_law(process: &Process, time: f64) -> Vec<f64> {
    let foci = process.foci as usize;
    let states = 64 * foci.pow(4);
    let mut jumps = Vec::new();
    for state in 0..states {
        let place = |vertex: u32| 64 * foci.pow(vertex);
        let focus = |vertex: u32| state / place(vertex) % foci;
        for (bit, [a, b]) in PAIRS.into_iter().enumerate() {
            if state >> bit & 1 == 1 {
                jumps.push((state, state ^ 1 << bit, process.dissolution));
            } else if focus(a) == focus(b) {
                jumps.push((state, state ^ 1 << bit, process.formation));
            }
        }
        for vertex in 0..4 {
            let from = focus(vertex);
            let targets = match process.walk {
                None => (0..foci).collect(),
                // The lattices of these tests are lines between walls.
                Some(_) => vec![from.saturating_sub(1), (from + 1).min(foci - 1)],
            };
            for to in &targets {
                let next = state - from * place(vertex) + to * place(vertex);
                jumps.push((state, next, process.migration / targets.len() as f64));
            }
        }
    }
    let rate = 6.0 * process.formation.max(process.dissolution) + 4.0 * process.migration;
    let start = |state| if state % 64 == 0 { 64.0 / states as f64 } else { 0.0 };
    let (mut law, mut mixed): (Vec<f64>, _) = ((0..states).map(start).collect(), vec![0.0; states]);
    let mut log_weight = -rate * time;
    for step in 1..(1.3 * rate * time) as usize + 60 {
        let weight = log_weight.exp();
        mixed.iter_mut().zip(&law).for_each(|(total, share)| *total += weight * share);
        log_weight += (rate * time / step as f64).ln();
        let before = law.clone();
        for &(from, to, jump) in &jumps {
            law[from] -= before[from] * jump / rate;
            law[to] += before[from] * jump / rate;
        }
    }
    mixed
}

fn stationary_law(process: &Process) -> Vec<f64> {
    exact_law(process, 20.0 / process.dissolution)
}

/// Fails if a chi-square statistic is 4.5 standard deviations high. Rare outcomes are pooled.
fn assert_follows(law: &[f64], outcomes: impl Iterator<Item = usize>) {
    let mut seen = vec![0.0; law.len()];
    outcomes.for_each(|outcome| seen[outcome] += 1.0);
    let draws: f64 = seen.iter().sum();
    let mut bins = vec![(0.0, 0.0)];
    for (share, count) in law.iter().zip(seen) {
        assert!(*share > 0.0 || count == 0.0, "an impossible outcome was drawn");
        if bins.last().unwrap().0 >= 20.0 && share * draws >= 20.0 {
            bins.push((0.0, 0.0));
        }
        let bin = bins.last_mut().unwrap();
        *bin = (bin.0 + share * draws, bin.1 + count);
    }
    let chi: f64 = bins.iter().map(|(due, count)| (count - due).powi(2) / due).sum();
    let freedom = bins.len() as f64 - 1.0;
    assert!(chi < freedom + 4.5 * (2.0 * freedom).sqrt(), "chi-square {chi} on {freedom}");
}

fn assert_study_follows(law: &[f64], study: &Study) {
    let foci = study.cells[0].variants[0].1.foci;
    let records = study.run(&Control::default()).unwrap().records;
    let last = records.iter().map(|record| &record.snapshots[0]);
    assert_follows(law, last.map(|state| number(foci, &state.ties, &state.assignment)));
}

#[test]
fn the_sampler_follows_the_stationary_law_wherever_it_switches() {
    let control = Control::default();
    let walking = Process { walk: Lattice::new(3, 1, false).ok(), ..tiny(3, 6.0, 2.0, 5.0) };
    for process in [tiny(2, 2.0, 1.0, 0.7), tiny(3, 6.0, 2.0, 3.0), tiny(2, 1.0, 2.0, 0.0), walking]
    {
        let (law, rng) = (stationary_law(&process), &mut stream(1, &[]));
        for switch in [1e-3, 0.4, 1.0] {
            let draw = |_| {
                let meter = &mut Meter::new(&control, 0);
                let State::<Bits> { foci, ties } = equilibrium::draw(
                    &process,
                    switch,
                    Ties::new(4, 0, meter).unwrap(),
                    rng,
                    meter,
                )
                .unwrap();
                number(process.foci, ties.pairs(), &foci.assignment())
            };
            assert_follows(&law, (0..100_000).map(draw));
        }
    }
}

#[test]
fn the_forward_engine_follows_the_transient_and_stationary_laws() {
    let process = tiny(2, 2.0, 1.0, 0.7);
    for time in [0.3, 20.0] {
        let law = exact_law(&process, time);
        assert_study_follows(&law, &study(process, Start::Empty, time, 150_000));
    }
    let kept = study(process, Start::Equilibrium, 0.5, 150_000);
    assert_study_follows(&stationary_law(&process), &kept);
}

#[test]
fn foci_that_share_a_room_stay_apart() {
    let process = tiny(5, 8.0, 1.0, 1.0);
    assert_study_follows(&exact_law(&process, 0.6), &study(process, Start::Empty, 0.6, 150_000));
}

#[test]
fn the_bernoulli_start_ties_pairs_independently() {
    // The density is 3 / (3 + 7).
    let share = |graph: u32| {
        0.3f64.powi(graph.count_ones() as i32) * 0.7f64.powi(graph.count_zeros() as i32 - 26)
    };
    let law: Vec<f64> = (0..64).map(share).collect();
    assert_study_follows(&law, &study(tiny(1, 3.0, 7.0, 0.0), Start::Bernoulli, 0.0, 100_000));
}

#[test]
fn stretches_hold_a_poisson_number_of_uniform_events() {
    let rng = &mut stream(2, &[]);
    for mean in [0.5, 11.0, 13.0, 300.0, 8192.0] {
        let share = |k: f64| (k * f64::ln(mean) - mean - libm::lgamma(k + 1.0)).exp();
        let law: Vec<f64> = (0..10_000).map(|k| share(k.into())).collect();
        let count = |_| Stretch::poisson(1.0, 3.0, mean / 2.0, rng).events as usize;
        assert_follows(&law, (0..1_000_000).map(count));
    }
    // The last of three uniform times has the distribution function t^3.
    let last = |_| {
        let mut stretch = Stretch::new(0.0, 1.0, 3);
        assert!(stretch.time_of(1, rng) <= stretch.time_of(3, rng));
        (20.0 * stretch.time_of(3, rng).powi(3)) as usize
    };
    assert_follows(&[0.05; 20], (0..200_000).map(last));
}

#[test]
fn both_tie_sets_give_the_same_run() {
    let process =
        Process { n: 130, foci: 7, formation: 2.0, dissolution: 1.0, migration: 3.0, walk: None };
    let (study, control) = (study(process, Start::Equilibrium, 2.0, 1), Control::default());
    let (rows, meter) = (&mut [Default::default()], &mut Meter::new(&control, 0));
    let bits = study.replicate::<Bits>(&process, rows, &mut stream(3, &[]), meter).unwrap();
    let hashed = study.replicate::<Hashed>(&process, rows, &mut stream(3, &[]), meter).unwrap();
    assert!(bits.snapshots[0].ties.len() > 1000);
    assert_eq!(bits, hashed);
}

#[test]
fn wandering_has_the_law_of_single_steps() {
    let rng = &mut stream(4, &[]);
    for (periodic, mean) in [(true, 3.0), (false, 3.0), (false, 40.0), (true, 400.0)] {
        let lattice = Lattice::new(5, 2, periodic).unwrap();
        let (mut after, mut law) = ([0.0; 25], [0.0; 25]);
        after[9] = 1.0;
        for steps in (0..900).map(f64::from) {
            let weight = (steps * f64::ln(mean) - mean - libm::lgamma(steps + 1.0)).exp();
            for (voxel, share) in (0..25).zip(std::mem::take(&mut after)) {
                law[voxel as usize] += weight * share;
                (0..4).for_each(|way| after[lattice.step(voxel, way) as usize] += share / 4.0);
            }
        }
        assert_follows(&law, (0..100_000).map(|_| lattice.wander(9, mean, rng) as usize));
    }
}

#[test]
fn bad_studies_are_errors() {
    let fine = tiny(2, 1.0, 1.0, 1.0);
    let outside = Start::Given { ties: vec![[0, 4]], assignment: None };
    for study in [
        study(tiny(0, 1.0, 1.0, 1.0), Start::Empty, 1.0, 1),
        study(tiny(2, f64::NAN, 1.0, 1.0), Start::Empty, 1.0, 1),
        study(tiny(2, 1.0, 0.0, 1.0), Start::Equilibrium, 1.0, 1),
        study(fine, Start::Empty, -1.0, 1),
        study(fine, outside, 1.0, 1),
    ] {
        assert!(matches!(study.run(&Control::default()), Err(crate::error::Error::Input(_))));
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 60,
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn counts_match_brute_force(ends in prop::collection::vec((0..90u32, 0..90u32), 0..900)) {
        let pairs: std::collections::BTreeSet<Pair> =
            ends.into_iter().filter(|(a, b)| a != b).map(|(a, b)| pair(a, b)).collect();
        let mut due = Counts { edges: pairs.len() as u64, ..Counts::default() };
        for (a, b, c) in (0..90).flat_map(|a| (0..a).flat_map(move |b| (0..b).map(move |c| (a, b, c)))) {
            let tied = [[b, a], [c, a], [c, b]].iter().filter(|pair| pairs.contains(*pair)).count();
            due.two_stars += [0, 0, 1, 3][tied];
            due.triangles += u64::from(tied == 3);
        }
        let (pairs, control) = (Vec::from_iter(pairs), Control::default());
        prop_assert_eq!(Counts::of(90, &pairs, &mut Meter::new(&control, 0)), Ok(due));
    }

    #[test]
    fn overfull_buckets_lose_nothing(changes in prop::collection::vec((0..20u32, 0..20u32, 0..4), 0..900)) {
        let control = Control::default();
        let mut set = Hashed::new(20, 0, &Meter::new(&control, 0)).unwrap();
        let mut due = std::collections::HashSet::new();
        for (a, b, kind) in changes {
            let (pair, wanted) = (pair(a, b), a != b && kind > 1);
            if kind == 0 {
                set.remove_if(due.remove(&pair), pair);
            } else {
                prop_assert_eq!(set.insert_if(wanted, pair), wanted && due.insert(pair));
            }
        }
    }

    #[test]
    fn each_end_proposes_each_pair_in_a_focus_once(
        count in 1..70u32,
        moves in prop::collection::vec((0..20u32, 0..70u32, any::<bool>()), 0..300),
    ) {
        let control = Control::default();
        let meter = &mut Meter::new(&control, 0);
        let mut assignment: Vec<u32> = (0..20).map(|vertex| vertex % count).collect();
        let mut foci = Foci::new(&assignment, count, meter).unwrap();
        for (vertex, to, crowd) in moves {
            let to = if crowd { 0 } else { to % count };
            assignment[vertex as usize] = to;
            if foci.relocate(vertex, to) {
                foci.widen(meter).unwrap();
            }
        }
        prop_assert_eq!(&foci.assignment(), &assignment);
        for vertex in 0..20 {
            let proposals = (0..foci.other_seats()).map(|skip| foci.propose(vertex, skip));
            let mut met: Vec<Pair> = proposals.filter(|(_, met)| *met).map(|(pair, _)| pair).collect();
            met.sort_unstable();
            let mates = (0..20).filter(|&other| other != vertex && foci.of(other) == foci.of(vertex));
            prop_assert_eq!(met, mates.map(|other| pair(vertex, other)).collect::<Vec<_>>());
        }
    }
}

#[test]
fn long_passes_are_whole_unless_cancelled() {
    let control = Control::default();
    let meter = Meter::new(&control, 0);
    let length = 3 * PIECE + 5;
    let scattered = |k: usize| [(k * 7919 % 1000) as u32, k as u32];
    let mut pairs = meter.collect(length, scattered).unwrap();
    let mut due: Vec<Pair> = (0..length).map(scattered).collect();
    assert_eq!(pairs, due);
    due.sort_unstable();
    assert_eq!((meter.sort(&mut pairs), &pairs), (Ok(()), &due));
    control.cancel();
    assert!(meter.sort(&mut pairs).is_err() && meter.collect(length, scattered).is_err());
}
