//! The core of tiekit. Only `python` knows about the interpreter.

pub mod error;
pub mod random;
pub mod run;

#[cfg(feature = "python")]
mod python;
