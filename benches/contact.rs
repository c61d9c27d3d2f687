//! The contact model's kernels, on one thread.

use criterion::{Criterion, criterion_group, criterion_main};
use tiekit::contact::{Cell, Keep, Lattice, Process, Start, Study};
use tiekit::run::Control;

fn study(n: u32, size: u32, migration: f64, start: Start, time: f64) -> Study {
    let process =
        Process { n, foci: n / size, formation: 1.0, dissolution: 5.0, migration, walk: None };
    Study {
        cells: vec![Cell { variants: vec![(1.0, process)], cost: 1, replications: 0..1 }],
        start,
        times: vec![time],
        keep: Keep::default(),
        seed: 1,
    }
}

fn kernels(criterion: &mut Criterion) {
    let mut bench = |name: &str, mut study: Study| {
        criterion.bench_function(name, |bencher| {
            bencher.iter(|| {
                // The same run over and over would let the processor learn its branches.
                study.seed += 1;
                study.run(&Control::default()).unwrap()
            })
        });
    };
    for (n, size, migration) in
        [(50, 5, 1.0), (1600, 40, 1.0), (1600, 5, 100.0), (20_000, 10, 10.0)]
    {
        let cell = format!("n={n} size={size} migration={migration}");
        bench(&format!("simulate/{cell}"), study(n, size, migration, Start::Bernoulli, 5.0));
        bench(&format!("sample/{cell}"), study(n, size, migration, Start::Equilibrium, 0.0));
    }
    bench("sample/unbounded migration", study(400, 10, 1e12, Start::Equilibrium, 0.0));
    bench("bernoulli start and counts", study(1600, 40, 0.0, Start::Bernoulli, 0.0));
    for (name, start, time) in
        [("simulate", Start::Bernoulli, 5.0), ("sample", Start::Equilibrium, 0.0)]
    {
        let mut walking = study(1000, 10, 25.0, start, time);
        walking.cells[0].variants[0].1.walk = Lattice::new(10, 2, true).ok();
        bench(&format!("{name}/random walk"), walking);
    }
    bench("simulate/beyond the cache", study(500_000, 10, 10.0, Start::Bernoulli, 0.2));
    let keep = Keep { snapshots: true, log: true };
    bench("event log", Study { keep, ..study(400, 10, 10.0, Start::Bernoulli, 5.0) });
}

criterion_group!(benches, kernels);
criterion_main!(benches);
