//! Geodesic distances of random graphs: from every node, and from a sample of sources.

use criterion::{Criterion, criterion_group, criterion_main};
use tiekit::graph::{Node, Pair};
use tiekit::paths::distance_counts;
use tiekit::random::{Draw, stream};
use tiekit::run::Control;

fn distances(criterion: &mut Criterion) {
    let sample: Vec<Node> = (0..512).collect();
    for (name, nodes, ties, sources) in [
        ("sparse 1,500", 1_500, 1_000, None),
        ("connected 5,000", 5_000, 12_500, None),
        ("sampled 100,000", 100_000, 250_000, Some(&sample[..])),
    ] {
        let mut rng = stream(1, &[]);
        let ties: Vec<Pair> =
            (0..ties).map(|_| std::array::from_fn(|_| rng.below(nodes) as Node)).collect();
        criterion.bench_function(&format!("distances/{name}"), |bencher| {
            bencher.iter(|| distance_counts(nodes, false, &ties, sources, &Control::default()));
        });
    }
}

criterion_group!(benches, distances);
criterion_main!(benches);
