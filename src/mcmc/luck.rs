//! How far a chain's random choices strayed from their chances.
//!
//! Each sum has mean zero whatever the model, and a run of luck moves the statistics. So the sums
//! are control variates: regressing on them takes noise out of a mean.

#[derive(Clone, Default)]
pub struct Luck {
    sums: [f64; 3],
    pub by_draw: Vec<[f64; 3]>,
}

impl Luck {
    /// `change` is what the move adds to the dyadic and to the dependent part of the log-weight.
    #[inline(always)]
    pub fn note_verdict(&mut self, accepted: bool, chance: f64, change: [f64; 2]) {
        let surprise = f64::from(accepted) - chance;
        // An infinite change is accepted always or never.
        if (change[0] + change[1]).is_finite() {
            self.sums[0] += surprise * change[0];
            self.sums[1] += surprise * change[1];
        }
    }

    #[inline(always)]
    pub fn note_way(&mut self, surprise: f64) {
        self.sums[2] += surprise;
    }

    pub fn end_draw(&mut self) {
        self.by_draw.push(std::mem::take(&mut self.sums));
    }
}
