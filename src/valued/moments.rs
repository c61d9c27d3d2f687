//! The exact law of one dyad's count given all the others.

use super::Model;
use super::envelope::{Envelope, Fineness};
use super::state::{Local, State};
use crate::graph::Pair;

const DEPTH: f64 = 42.0;
/// A smooth bell is summed to rounding error from this many evenly spaced counts.
const POINTS_PER_BELL: u32 = 96;
/// A law spread over more counts than this gives NaN.
const MOST_TERMS: u32 = 1 << 24;

/// Sums over one dyad's counts, up to `most`. The features are the forms, then the couplings.
pub struct Moments<'a> {
    model: &'a Model,
    weights: &'a [f64],
    knots: Vec<u32>,
    envelope: Envelope,
    local: Local,
    terms: Vec<(u32, f64)>,
}

impl<'a> Moments<'a> {
    pub fn new(model: &'a Model, weights: &'a [f64], most: u32) -> Self {
        let most = most.clamp(model.shapes.knots[0], model.shapes.reference.most);
        let below = model.shapes.knots.iter().copied().filter(|&knot| knot < most);
        let (envelope, local, terms) = Default::default();
        Self { model, weights, knots: below.chain([most]).collect(), envelope, local, terms }
    }

    /// Without this, the couplings play no part.
    pub fn look(&mut self, state: &State, pair: Pair) {
        state.look(self.model, pair, &mut self.local);
    }

    /// Lists counts with their probabilities, and returns the log of the total weight.
    fn list(&mut self, slopes: &[f64]) -> f64 {
        let (shapes, local, weights) = (&self.model.shapes, &self.local, self.weights);
        let at_zero = local.weigh(weights, 0);
        let weigh = |count| shapes.weigh(slopes, count) + local.weigh(weights, count) - at_zero;
        let (first, most) = (self.knots[0], self.knots[self.knots.len() - 1]);
        let is_concave = shapes.count() == 2 && local.pieces.is_empty();
        let reach = if is_concave { 0 } else { most };
        let fineness = Fineness { depth: DEPTH + 8.0, tolerance: 8.0, reach };
        self.envelope.outline(&self.knots, fineness, &weigh);

        let steps = self.envelope.main_steps(DEPTH);
        let (start, end, width) = steps.clone().fold((most, 0, 0), |(start, end, width), step| {
            (start.min(step.start), end.max(step.start + step.width), width + step.width)
        });
        let is_bell = local.pieces.is_empty()
            && end.checked_sub(start) == Some(width)
            && start > first.max(shapes.last_jump)
            && end < most;
        let has_zero = shapes.reference.least == 0;
        let top = if has_zero { self.envelope.top.max(0.0) } else { self.envelope.top };
        let term = |count| (count, libm::exp(weigh(count) - top));
        self.terms.clear();
        if !is_bell && width > MOST_TERMS {
            self.terms.push((most, f64::NAN));
        } else if is_bell {
            let stride = (width / POINTS_PER_BELL).max(1);
            let spaced = (start..end).step_by(stride as usize).map(term);
            self.terms.extend(spaced.map(|(count, weight)| (count, weight * f64::from(stride))));
        } else {
            self.terms.extend(steps.flat_map(|step| step.start..step.start + step.width).map(term));
        }
        self.terms.extend(has_zero.then(|| (0, libm::exp(-top))));
        let total: f64 = self.terms.iter().map(|(_, weight)| weight).sum();
        self.terms.iter_mut().for_each(|(_, weight)| *weight /= total);
        top + libm::log(total)
    }

    fn features(&self, count: u32, features: &mut [f64]) {
        let Model { shapes, couplings, .. } = self.model;
        for (index, feature) in features.iter_mut().enumerate() {
            *feature = match index.checked_sub(shapes.count()) {
                None => shapes.at(index, count),
                Some(coupling) => (self.local.pieces.iter())
                    .filter(|(_, column)| *column == couplings[coupling].1)
                    .map(|(piece, _)| piece.at(count.into()) - piece.at(0.0))
                    .sum(),
            };
        }
    }

    /// Fills `row` with the log of the total weight, the probability of the greatest count, and the
    /// means and the covariance of the first `width` features.
    pub fn fill(&mut self, slopes: &[f64], width: usize, row: &mut [f64]) {
        row[0] = self.list(slopes);
        let most = self.knots[self.knots.len() - 1];
        row[1] = self.terms.iter().find(|(count, _)| *count == most).map_or(0.0, |term| term.1);
        let (means, covariance) = row[2..].split_at_mut(width);
        // Measuring from the likeliest count keeps small variances exact.
        let mut room = smallvec::SmallVec::<[f64; 16]>::from_elem(0.0, 2 * width);
        let (centre, features) = room.split_at_mut(width);
        let likeliest = self.terms.iter().max_by(|a, b| a.1.total_cmp(&b.1));
        self.features(likeliest.map_or(0, |term| term.0), centre);
        for &(count, probability) in &self.terms {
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
