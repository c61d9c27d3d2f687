//! Statistics that make counts depend on each other, as functions of one dyad's count.

use crate::graph::Side::{self, In, Out};

#[derive(Clone, Copy, Debug)]
pub enum Coupling {
    Mutual(Mutuality),
    /// Products of the counts, or of their roots, that meet at a tail (`ends[0]`) or at a head.
    Covariance {
        ends: [bool; 2],
        centred: bool,
        root: bool,
    },
    Closure(Closure),
}

#[derive(Clone, Copy, Debug)]
pub enum Mutuality {
    Least,
    NegativeDistance,
    Product,
    GeometricMean,
    BothReach(f64),
}

impl Mutuality {
    #[inline(always)]
    pub fn of(self, one: f64, other: f64) -> f64 {
        match self {
            Self::Least => join(false, one, other),
            Self::NegativeDistance => -(one - other).abs(),
            Self::Product => one * other,
            Self::GeometricMean => join(true, one, other),
            Self::BothReach(threshold) => f64::from(one.min(other) >= threshold),
        }
    }
}

/// The geometric mean, or else the lesser.
#[inline(always)]
fn join(geometric: bool, one: f64, other: f64) -> f64 {
    match geometric {
        true => (one * other).sqrt(),
        false if one < other => one,
        false => other,
    }
}

/// Each tie joined with the combined strength of the two-paths that it closes.
#[derive(Clone, Copy, Debug)]
pub struct Closure {
    pub cyclic: bool,
    pub geometric_paths: bool,
    /// Whether paths add up; otherwise the strongest counts.
    pub summed: bool,
    pub geometric_effect: bool,
}

/// Neighbours that a dyad's ends share. The dyad may close a path through each, and may be a leg of
/// a path closed by the neighbour's tie to the tail (`closers[0]`) or to the head.
pub struct Scan {
    pub sides: [Side; 2],
    pub closes: bool,
    pub closers: [bool; 2],
}

/// The two-paths that a dyad closes.
#[derive(Clone, Copy, Debug, Default)]
pub struct Paths {
    pub strength: f64,
    count: u32,
    /// How many have the whole strength, if they do not add up.
    strongest: u32,
}

impl Closure {
    /// The first finds the paths that the dyad closes.
    pub fn scans(self, directed: bool) -> &'static [Scan] {
        if self.cyclic || !directed {
            return &[Scan { sides: [In, Out], closes: true, closers: [true; 2] }];
        }
        &[
            Scan { sides: [Out, In], closes: true, closers: [false; 2] },
            Scan { sides: [Out, Out], closes: false, closers: [true, false] },
            Scan { sides: [In, In], closes: false, closers: [false, true] },
        ]
    }

    #[inline(always)]
    pub fn path(self, one: f64, other: f64) -> f64 {
        join(self.geometric_paths, one, other)
    }

    #[inline(always)]
    pub fn effect(self, count: f64, strength: f64) -> f64 {
        join(self.geometric_effect, count, strength)
    }

    #[inline(always)]
    pub fn combine(self, strength: f64, path: f64) -> f64 {
        match self.summed {
            true => strength + path,
            false if strength > path => strength,
            false => path,
        }
    }

    #[inline(always)]
    pub fn with(self, paths: Paths, path: f64) -> Paths {
        if path == 0.0 {
            return paths;
        }
        let kept = if path > paths.strength { 0 } else { paths.strongest };
        let strongest = kept + u32::from(path >= paths.strength);
        Paths { strength: self.combine(paths.strength, path), count: paths.count + 1, strongest }
    }

    /// None if the others must be looked at again.
    #[inline(always)]
    pub fn without(self, paths: Paths, path: f64) -> Option<Paths> {
        if path == 0.0 {
            return Some(paths);
        }
        let fewer = Paths { count: paths.count - 1, ..paths };
        match fewer.count {
            0 => Some(Paths::default()),
            _ if self.summed => Some(Paths { strength: paths.strength - path, ..fewer }),
            _ if path < paths.strength => Some(fewer),
            _ => (paths.strongest > 1).then(|| Paths { strongest: paths.strongest - 1, ..fewer }),
        }
    }
}

/// A part of a coupling that varies with one dyad's count.
#[derive(Clone, Copy)]
pub enum Piece {
    /// The count, held between these.
    Ramp(f64, f64),
    Mutual(Mutuality, f64),
    Quadratic {
        root: bool,
        linear: f64,
        square: f64,
    },
    /// The dyad forms a path with `other`, closed by `closer`, whose other paths amount to `rest`.
    Leg {
        closure: Closure,
        other: f64,
        closer: f64,
        rest: f64,
    },
}

impl Piece {
    /// None if the count makes no difference.
    #[inline(always)]
    pub fn leg(closure: Closure, other: f64, closer: f64, rest: f64) -> Option<Self> {
        if closure.geometric_paths || closure.geometric_effect {
            return Some(Piece::Leg { closure, other, closer, rest });
        }
        let (low, high) = if closure.summed { (0.0, closer - rest) } else { (rest, closer) };
        let high = join(false, high, other);
        (low < high).then_some(Piece::Ramp(low, high))
    }

    /// One dyad's half of a pair's mutuality, if both have the same count.
    pub fn half_in_step(form: Mutuality) -> Self {
        let (linear, square) = match form {
            Mutuality::Least | Mutuality::GeometricMean => (0.5, 0.0),
            Mutuality::NegativeDistance => (0.0, 0.0),
            Mutuality::Product => (0.0, 0.5),
            Mutuality::BothReach(threshold) => return Piece::Mutual(form, threshold),
        };
        Piece::Quadratic { root: false, linear, square }
    }

    /// What tells one coupling's pieces apart.
    #[inline(always)]
    pub fn words(&self) -> [u64; 3] {
        let [a, b, c] = match *self {
            Piece::Ramp(low, high) => [low, high, -1.0],
            Piece::Mutual(_, other) => [other, 0.0, -2.0],
            Piece::Quadratic { linear, .. } => [linear, 0.0, -3.0],
            Piece::Leg { other, closer, rest, .. } => [other, rest, closer],
        };
        [a.to_bits(), b.to_bits(), c.to_bits()]
    }

    /// Up to a constant.
    #[inline(always)]
    pub fn at(&self, count: f64) -> f64 {
        match *self {
            Piece::Ramp(low, high) => join(false, if count > low { count } else { low }, high),
            Piece::Mutual(form, other) => form.of(count, other),
            Piece::Quadratic { root, linear, square } => {
                let x = if root { count.sqrt() } else { count };
                x * (linear + x * square)
            }
            Piece::Leg { closure, other, closer, rest } => {
                closure.effect(closer, closure.combine(rest, closure.path(count, other)))
            }
        }
    }
}
