//! Means and covariances over one dyad's counts, given all the others.

use super::Model;
use super::law::Law;
use super::state::State;
use crate::dyads::independent::logistic;
use crate::graph::Pair;

/// Sums over one dyad's counts, up to `most`. The features are the forms, then the couplings.
pub struct Moments<'a> {
    model: &'a Model,
    law: Law<'a>,
}

impl<'a> Moments<'a> {
    pub fn new(model: &'a Model, weights: &'a [f64], most: u32) -> Self {
        Self { model, law: Law::new(&model.shapes, weights, most) }
    }

    /// Without this, the couplings play no part.
    pub fn look(&mut self, state: &State, pair: Pair) {
        state.look(self.model, pair, &mut self.law.local);
        self.law.forget();
    }

    fn features(&self, count: u32, features: &mut [f64]) {
        let Model { shapes, couplings, .. } = self.model;
        for (index, feature) in features.iter_mut().enumerate() {
            *feature = match index.checked_sub(shapes.count()) {
                None => shapes.at(index, count),
                Some(coupling) => (self.law.local.pieces.iter())
                    .filter(|(_, column)| *column == couplings[coupling].1)
                    .map(|(piece, _)| piece.at(count.into()) - piece.at(0.0))
                    .sum(),
            };
        }
    }

    /// Fills `row` with the log of the total weight, the probability of the highest quarter of the
    /// counts, and the means and the covariance of the first `width` features.
    pub fn fill(&mut self, slopes: &[f64], width: usize, row: &mut [f64]) {
        let positive = self.law.set(slopes);
        let log_odds = if self.model.shapes.reference.least > 0 { f64::INFINITY } else { positive };
        row[0] = if log_odds > 0.0 { positive } else { 0.0 };
        row[0] += libm::log1p(libm::exp(-log_odds.abs()));
        let (tied, high) = (logistic(log_odds), self.law.most() / 4 * 3);
        let terms = self.law.terms().map(|(count, probability)| (count, probability * tied));
        let terms = terms.chain([(0, logistic(-log_odds))]);
        row[1] = terms.clone().filter(|term| term.0 > high).map(|term| term.1).sum();
        let (means, covariance) = row[2..].split_at_mut(width);
        // Measuring from the likeliest count keeps small variances exact.
        let mut room = smallvec::SmallVec::<[f64; 16]>::from_elem(0.0, 2 * width);
        let (centre, features) = room.split_at_mut(width);
        let likeliest = terms.clone().max_by(|a, b| a.1.total_cmp(&b.1));
        self.features(likeliest.map_or(0, |term| term.0), centre);
        for (count, probability) in terms {
            self.features(count, features);
            features.iter_mut().zip(&*centre).for_each(|(feature, centre)| *feature -= centre);
            for (index, products) in covariance.chunks_exact_mut(width).enumerate() {
                let weighted = probability * features[index];
                means[index] += weighted;
                products.iter_mut().zip(&*features).for_each(|(sum, x)| *sum += weighted * x);
            }
        }
        for (index, product) in covariance.iter_mut().enumerate() {
            *product -= means[index / width] * means[index % width];
        }
        means.iter_mut().zip(&*centre).for_each(|(mean, centre)| *mean += centre);
    }
}
