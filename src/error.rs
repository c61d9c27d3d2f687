//! The ways a job in the core can end without a result.

#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Input(String),
    #[error("cancelled")]
    Cancelled,
}

pub type Result<T> = std::result::Result<T, Error>;

/// Fails with an input error unless `condition` holds.
pub fn require(condition: bool, message: &str) -> Result<()> {
    if condition { Ok(()) } else { Err(Error::Input(message.to_owned())) }
}

/// Unwinds a job from a loop too hot to return a `Result`, where a failed allocation would abort.
pub struct OutOfMemory;

impl OutOfMemory {
    #[cold]
    pub fn raise() -> ! {
        std::panic::resume_unwind(Box::new(Self))
    }
}
